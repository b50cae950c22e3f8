"""Choosing among a row's candidates. Only the rule `oracle` reads a score on the target that it chooses for."""

from collections.abc import Mapping, Sequence

import numpy as np

from harda.configs.benchmark import Pair, Rule
from harda.errors import HardaError
from harda.evaluation.cells import Outcome
from harda.evaluation.layout import Entry

Outcomes = Mapping[tuple[str, int], Outcome | None]  # one candidate's, by pair and seed; None where the cell failed

TITLES: dict[Rule, str] = {
    "source": "tuned on held-out source",
    "other-pairs": "tuned on other pairs",
    "agreement": "tuned by agreement",
    "oracle": "oracle, tuned on target labels",
}
MEANINGS: dict[Rule, str] = {
    "source": "the values that score best on the source's test windows",
    "other-pairs": "the values that score best on the pairs in which the target has no part",
    "agreement": "the values whose answers for the unlabelled target agree most with those of the other values",
    "oracle": "the values that score best on the target's test windows, which no user could know",
}


def check_rules(rules: Sequence[Rule], entries: Sequence[Entry], pairs: Sequence[Pair]) -> None:
    for entry in (entry for entry in entries if entry.is_tuned):
        if "agreement" in rules and len(entry.candidates) < 3:
            raise HardaError(
                f"The rule 'agreement' needs three or more settings to try, and {entry.row.name} has two, "
                "which agree with each other equally. Add a value, or choose another rule."
            )
        for pair in pairs if "other-pairs" in rules else ():
            if not _others(pair, pairs):
                raise HardaError(
                    f"The rule 'other-pairs' needs a pair in which {pair.target} has no part, and there is none. "
                    "Add one, or choose another rule."
                )


def merits(
    rule: Rule, candidates: Sequence[Outcomes], pair: Pair, seed: int, metrics: Mapping[Pair, str]
) -> list[tuple[float, ...]] | None:
    """What the rule thinks of each candidate: the highest wins. None if a cell that it needs has failed.

    `metrics` has the headline metric of every pair of the table.
    """
    if rule == "other-pairs":
        others = {str(each): metrics[each] for each in _others(pair, list(metrics))}
        places = [place for place in candidates[0] if place[0] in others]
        scores = [[one.scores[others[at[0]]] for at in places if (one := each[at])] for each in candidates]
        return [(float(np.mean(each)),) for each in scores] if min(map(len, scores)) == len(places) else None
    outcomes = [outcome for each in candidates if (outcome := each[str(pair), seed])]
    if len(outcomes) < len(candidates):
        return None
    if rule == "oracle":
        return [(each.scores[metrics[pair]],) for each in outcomes]
    if rule == "source":  # a source is often scored perfectly, and then the cross-entropy decides
        return [(each.on_source[metrics[pair]], -each.on_source["cross_entropy"]) for each in outcomes]
    answers = np.array([each.answers for each in outcomes])
    return [(float(np.mean(np.delete(answers, index, axis=0) == own)),) for index, own in enumerate(answers)]


def _others(pair: Pair, pairs: Sequence[Pair]) -> list[Pair]:
    """As a source, the target would lend its labels to the choice, so those pairs are left out too."""
    return [each for each in pairs if pair.target not in (*each.source, each.target)]
