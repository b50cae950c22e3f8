"""The rehearsal's tables and its one sentence, for the report and the terminal alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

TITLES = {"shipped": "as shipped", "calibrated": "calibrated", "three_labels": "with three labels a class"}


@dataclass(frozen=True)
class Rehearsal:
    sentence: str
    people: list[list[str]]  # a header, and then each one's macro F1
    recall: list[list[str]]
    classes: list[str]
    confusion: dict[str, list[list[int]]]  # by the model's title


def rehearsal_of(held_out: Mapping[str, Any] | None) -> Rehearsal | None:
    if not (facts := (held_out or {}).get("rehearsal")):
        return None
    mean, worst = facts["mean"], facts["worst"]

    def gain(model: str) -> str:
        change, least = mean[model] - mean["shipped"], worst[model]
        return f"{change:+.3f} (at worst {least['change']:+.3f}, for {least['person']})"

    def grid(corner: str, rows: Mapping[str, Mapping[str, float]]) -> list[list[str]]:
        return [
            [corner, *TITLES.values()],
            *([name, *(f"{row[key]:.3f}" for key in TITLES)] for name, row in rows.items()),
        ]

    by_class = {name: {model: facts["recall"][model][name] for model in TITLES} for name in facts["recall"]["shipped"]}
    people = grid("macro F1", facts["people"]) + grid("", {"mean": mean})[1:]
    sentence = (
        f"Calibrating to each of them changed the macro F1 by {gain('calibrated')}, "
        f"and with three labels a class by {gain('three_labels')}."
    )
    confusion = {title: facts["confusion"][model] for model, title in TITLES.items()}
    return Rehearsal(sentence, people, grid("recall", by_class), facts["classes"], confusion)
