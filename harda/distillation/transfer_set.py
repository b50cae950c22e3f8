"""What a student is shown: which of the wearer's windows, which of the source's, and which are kept back to judge it.

A student knows only the activities that it is shown. So the teacher's predictions say what the recordings hold, each
activity is drawn about equally often, and the source stands in for those that are scarce.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from harda.data.windows import WindowArray, Windows
from harda.distillation.holding_out import held_out
from harda.errors import HardaError
from harda.model.ensemble import Model
from harda.training.domains import Target

_MOST_WINDOWS, _MOST_OF_THE_SOURCE = 16_384, 4096  # that the teacher looks through
# Shares of the usual activity's windows. A teacher's mistakes give an activity that was never done a few.
_LACKING, _SCARCE = 0.05, 0.25
_MOST_NEVER_FOUND = 1 / 8  # of the classes
_PLENTY = 400  # windows: an activity with more is no measure of what another needs
_STEADYING = 5  # windows, added to each count, so that a few mistakes are not drawn as often as a whole activity


@dataclass(frozen=True)
class Drawn:
    windows: Windows  # with the source's axes
    weights: np.ndarray
    predicted: np.ndarray  # the teacher's


@dataclass(frozen=True)
class TransferSet:
    wearer: Target
    source: Drawn | None
    source_share: float  # of all that is drawn
    held_out: Windows  # as they were recorded. None of them shares a sample with a window that is drawn
    findings: dict[str, list[str]]
    remarks: tuple[str, ...]


def choose_transfer_set(
    teacher: Model,
    windows: WindowArray,
    source: WindowArray | None,
    accept_loss: bool,
    findings_before: Mapping[str, Any] | None = None,
) -> TransferSet:
    """`findings_before` is what the step class-coverage found when the teacher was adapted, if it was."""
    recorded, classes = Windows.of(windows), np.array(teacher.info.class_names)
    rows = _spread(len(recorded), _MOST_WINDOWS)
    seen = teacher.embed(recorded.select(rows))
    predicted = teacher.outputs(recorded.select(rows)).probabilities.argmax(axis=1)
    counts = np.bincount(predicted, minlength=len(classes))
    usual = min(np.median(counts[counts > 0]), _PLENTY)
    lacking, scarce = counts < _LACKING * usual + min(usual / 4, 1), counts < _SCARCE * usual

    from_source, share, covered = None, 0.0, np.zeros(len(classes), bool)
    if source is not None and scarce.any():
        from_source, covered = _from_source(teacher, Windows.of(source), counts)
        share = float(np.clip(1.2 * scarce.mean(), 0.2, 0.9))
    lost, never_found = lacking & ~covered, np.zeros(len(classes), bool)
    # Among many activities, a teacher may take all of one for another. Recording more would not mend that.
    if (
        findings_before
        and findings_before.get("coverage", findings_before.get("trained_on"))
        and lacking.mean() <= _MOST_NEVER_FOUND
    ):
        never_found = lost & np.isin(classes, findings_before.get("absent", []))
    if (lost & ~never_found).any() and not accept_loss:
        raise _would_forget(classes[lost].tolist(), source is not None)

    held, unseen = held_out(windows, rows, predicted)
    weights = 1 / (counts[predicted[~unseen]] + _STEADYING)
    groups = {"lost": lost & ~never_found, "never_found": never_found}
    groups |= {"from_source": scarce & covered, "scarce": scarce & ~lacking & ~covered}
    findings = {name: classes[chosen].tolist() for name, chosen in groups.items()}
    wearer = Target(
        recorded.select(rows[~unseen]),
        np.zeros((~unseen).sum(), bool),
        weights=weights / weights.sum(),
        novelty_scores=None
        if teacher.novelty is None
        else teacher.novelty(torch.from_numpy(seen.points)).numpy()[~unseen],
    )
    return TransferSet(wearer, from_source, share, recorded.select(rows[held]), findings, _remarks(findings))


def soft_labels(teacher: Model, windows: WindowArray) -> np.ndarray:
    """The teacher's probabilities for windows with the source's axes. They say more before they are sharpened."""
    return teacher.replace(turn=None, sharpening=None).outputs(windows).probabilities


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _from_source(teacher: Model, source: Windows, counts: np.ndarray) -> tuple[Drawn, np.ndarray]:
    """The source, drawn mostly for what the wearer's `counts` lack; and for each class, whether the source has it."""
    source = source.select(_spread(len(source), _MOST_OF_THE_SOURCE))
    predicted = soft_labels(teacher, source).argmax(axis=1)
    own = np.bincount(predicted, minlength=len(counts))
    need = np.clip(1 - counts / np.quantile(counts[counts > 0], 0.5), 0.1, 1)
    weights = (need / (own + _STEADYING))[predicted]
    return Drawn(source, weights / weights.sum(), predicted), own > 0


def _would_forget(lost: list[str], has_source: bool) -> HardaError:
    where, remedy = "recordings", "Record them too, give the source's data set (--data, or X_source in Python)"
    if has_source:
        where, remedy = "recordings and the source", "Record them too"
    return HardaError(
        f"In the {where}, the model finds next to none of: {', '.join(lost)}. The small model would forget those. "
        f"{remedy}, or accept their loss (--accept-loss, or accept_loss=True)."
    )


def _remarks(findings: dict[str, list[str]]) -> tuple[str, ...]:
    sentences = {
        "lost": "As accepted, it has forgotten what the recordings lack: {}.",
        "never_found": "It does not know what its teacher finds none of, now or when it was adapted: {}.",
        "from_source": "It learned from the source what the recordings have little or none of: {}.",
        "scarce": "The recordings have little of {}, so it may know those less well than its teacher.",
    }
    return tuple(sentence.format(", ".join(findings[key])) for key, sentence in sentences.items() if findings[key])
