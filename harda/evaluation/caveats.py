"""Why a score may not mean what it seems to. Nothing here reaches training."""

from collections.abc import Sequence

import numpy as np

from harda.data.copies import copied, marks
from harda.data.store import Dataset

_MOST_NAMED = 8
_FEWEST_COPIES = 0.01  # as a share of the test windows


def caveats(dataset: Dataset, sources: Sequence[str], target: str, classes: Sequence[str] = ()) -> list[str]:
    """A sentence for each reason. `classes` are the model's, where its `sources` are not all in the data set."""
    found, here = [], [source for source in sources if source in dataset.domains]
    if target in sources:
        found.append(
            f"The model was trained on the labels of a source called {target}. A score on its own source says nothing "
            "of a new person, device or room."
        )
    elif here:
        found += _copies(dataset, here, target)
    trained = set(classes or dataset.labels(here, "train").tolist())
    if untrained := _names(dataset.labels(here, "test"), trained):
        found.append(
            f"The source has {_listed(untrained)} only in its test data, so the model never learns it. "
            "Record it more than once, or prepare with another --split or --test."
        )
    truth = dataset.labels(target, "test")
    unknown = [name for name in _names(truth, trained) if name not in untrained]
    if unknown and trained & set(truth.tolist()) - {""}:
        found.append(
            f"The model has no class {_listed(unknown)}, so {np.isin(truth, unknown).sum()} of {target}'s "
            "test windows can only be wrong. Check that both domains spell their labels alike."
        )
    return found


def _copies(dataset: Dataset, sources: Sequence[str], target: str) -> list[str]:
    """Windows that training saw with their labels. One recording is cut alike in both domains, so all splits count."""
    seen = np.concatenate([marks(dataset.windows(sources, split)) for split in ("train", "test")])
    twice = copied(marks(dataset.windows(target, "test")), seen)
    if twice.sum() < max(_FEWEST_COPIES * len(twice), 1):
        return []
    names = dataset.recordings(target, "test")[twice]
    return [
        f"{twice.sum()} of {target}'s {len(twice)} test windows are also in the source, so its score is not that of a "
        f"new domain. The same recording is in both: {_listed(list(dict.fromkeys(names.tolist())))}."
    ]


def _names(labels: np.ndarray, known: set[str]) -> list[str]:
    return sorted(set(labels.tolist()) - known - {""})


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
