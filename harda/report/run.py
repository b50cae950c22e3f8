"""A run's report.html."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from harda.configs.schema import Settings
from harda.model.info import ModelInfo
from harda.report import events, figures, write_page
from harda.report.rehearsal import rehearsal_of
from harda.scores import shown_metrics, titles

_MOST_NAMED = 4  # sources, in the title


def write_report(
    path: Path,
    info: ModelInfo,
    settings: Settings,
    metrics: Mapping[str, Any],
    evidence: Mapping[str, Any] | None = None,
) -> None:
    """`evidence` is what `harda.evaluation.evidence` found on the target. Without it, the page is of training."""
    write_page(
        path,
        "run.html",
        title=evidence["title"] if evidence else _title(settings, metrics),
        info=info,
        settings=settings,
        config=tomli_w.dumps(settings.model_dump(exclude_none=True, exclude={"data"})),  # a path may be private
        metrics=metrics,
        columns=shown_metrics((metrics.get("scores") or metrics.get("held_out", {}).get("domains", {})).values()),
        losses=figures.losses(metrics.get("losses", ())),
        evidence=evidence,
        rehearsal=rehearsal_of(metrics.get("held_out")),
        events=events.event_scores(metrics, titles(settings.method, given_labels=info.given_labels)),
        point=events.point_in_words(info.events),
        event_rule=events.RULE,
    )


def _title(settings: Settings, metrics: Mapping[str, Any]) -> str:
    if "shrunk" in metrics:
        return "A shrunk model"
    if sources := getattr(settings, "source", ()):
        return f"A model of {', '.join(sources) if len(sources) <= _MOST_NAMED else f'{len(sources)} sources'}"
    return "An adapted model" if "target" in metrics else "A model"
