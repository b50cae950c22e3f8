"""Weighing an ensemble's members with no labels from the target."""

from collections.abc import Sequence

import numpy as np

MOST_KEPT = 5
_SHARPNESS, _ROUNDS = 3, 3
_COLLAPSED = 0.98


def faults(votes: np.ndarray | None, source_scores: Sequence[float], classes: int) -> list[str | None]:
    """Why each member must be left out, if it must. `votes` is (members, target windows, classes)."""
    reasons: list[str | None] = [None] * len(source_scores)
    if votes is not None:
        largest = np.array([np.bincount(each.argmax(axis=1)).max() / len(each) for each in votes])
        # A target may really hold one activity, so a member has collapsed only where most others see more in it.
        if np.median(largest) < 0.9:
            reasons = ["collapsed to one class" if share > _COLLAPSED else None for share in largest]
    halfway = (1 / classes + max(source_scores)) / 2
    failed = [score < min(halfway, max(source_scores) - 0.1) for score in source_scores]
    reasons = [
        reason or ("failed on held-out source data" if fails else None)
        for reason, fails in zip(reasons, failed, strict=True)
    ]
    return [None] * len(reasons) if all(reasons) else reasons


def weights(votes: np.ndarray | None, usable: np.ndarray) -> np.ndarray:
    """A member counts by how well it agrees with the others on the target. Only the best few are kept."""
    shares = usable.astype(float)
    if votes is not None and usable.sum() > 2:
        for _ in range(_ROUNDS):
            weighted = shares[:, None, None] * votes
            agreement = ((weighted.sum(axis=0) - weighted).argmax(axis=2) == votes.argmax(axis=2)).mean(axis=1)
            shares = usable * (agreement + 1e-3) ** _SHARPNESS
    shares[np.argsort(-shares, kind="stable")[MOST_KEPT:]] = 0
    return shares / shares.sum()


def agreement(votes: np.ndarray, shares: np.ndarray) -> float:
    """How often a member, drawn by its weight, gives the ensemble's answer."""
    answer = np.tensordot(shares, votes, 1).argmax(axis=1)
    return float(shares @ (votes.argmax(axis=2) == answer).mean(axis=1))
