"""What a student is shown: which of the wearer's windows, which of the source's, and which are kept back to judge it.

A student knows only the activities that it is shown. So the teacher's own answers say what the recordings hold, each
activity is drawn about equally often, and the source stands in for those that are scarce.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from harda.data.windows import WindowArray, Windows
from harda.errors import HardaError
from harda.models.ensemble import Model, looked_at
from harda.models.landmarks import point_of
from harda.training.domains import Job
from harda.training.target.holding_out import held_out
from harda.training.target.intake import Intake

_MOST_WINDOWS, _MOST_OF_THE_SOURCE = 16_384, 4096  # that the teacher looks through
# Shares of the usual activity's windows. A teacher's mistakes give an activity that was never done a few.
_LACKING, _SCARCE = 0.05, 0.25
_MOST_NEVER_FOUND = 1 / 8  # of the classes
_PLENTY = 400  # windows: an activity with more is no measure of what another needs
_STEADYING = 5  # windows, added to each count, so that a few mistakes are not drawn as often as a whole activity


@dataclass(frozen=True)
class Drawn:
    windows: Windows  # with the source's axes
    chances: np.ndarray
    answers: np.ndarray  # the teacher's


@dataclass(frozen=True)
class Lessons:
    teacher: Model
    wearer: Intake
    source: Drawn | None
    source_share: float  # of all that is drawn
    held_out: Windows  # as they were recorded. None of them shares a sample with a window that is drawn


def plan_lessons(
    teacher: Model, job: Job, source: WindowArray | None, accept_loss: bool, surveyed: Mapping[str, Any] | None = None
) -> Lessons:
    """`surveyed` is what the survey found when the teacher was adapted, if it was."""
    assert job.target
    recorded, classes = Windows.of(job.target.windows), np.array(job.classes)
    rows = _spread(len(recorded), _MOST_WINDOWS)
    features, probabilities = looked_at(teacher, teacher.turned(recorded.select(rows)))
    answers = probabilities.argmax(axis=1)
    counts = np.bincount(answers, minlength=len(classes))
    usual = min(np.median(counts[counts > 0]), _PLENTY)
    lacking, scarce = counts < _LACKING * usual + min(usual / 4, 1), counts < _SCARCE * usual

    from_source, share, covered = None, 0.0, np.zeros(len(classes), bool)
    if source is not None and scarce.any():
        from_source, covered = _from_source(teacher, Windows.of(source), counts)
        share = float(np.clip(1.2 * scarce.mean(), 0.2, 0.9))
    lost, never_found = lacking & ~covered, np.zeros(len(classes), bool)
    # Among many activities, a teacher may take all of one for another. Recording more would not mend that.
    if surveyed and surveyed.get("trained_on") and lacking.mean() <= _MOST_NEVER_FOUND:
        never_found = lost & np.isin(classes, surveyed.get("absent", []))
    if (lost & ~never_found).any() and not accept_loss:
        raise _would_forget(classes[lost].tolist(), source is not None)

    held, unseen = held_out(job.target.windows, rows, answers)
    chances = 1 / (counts[answers[~unseen]] + _STEADYING)
    groups = {"lost": lost & ~never_found, "never_found": never_found}
    groups |= {"from_source": scarce & covered, "scarce": scarce & ~lacking & ~covered}
    findings = {name: classes[chosen].tolist() for name, chosen in groups.items()}
    points = point_of([torch.from_numpy(each) for each in features])
    wearer = Intake(
        teacher.turned(recorded.select(rows[~unseen])),
        None if teacher.turn is None else teacher.turn.numpy(),
        chances / chances.sum(),
        findings=findings,
        remarks=_remarks(findings),
        strangeness=None if teacher.landmarks is None else teacher.landmarks(points).numpy()[~unseen],
    )
    return Lessons(teacher, wearer, from_source, share, recorded.select(rows[held]))


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _from_source(teacher: Model, source: Windows, counts: np.ndarray) -> tuple[Drawn, np.ndarray]:
    """The source, drawn mostly for what the wearer's `counts` lack; and for each class, whether the source has it."""
    source = source.select(_spread(len(source), _MOST_OF_THE_SOURCE))
    answers = looked_at(teacher, source)[1].argmax(axis=1)
    own = np.bincount(answers, minlength=len(counts))
    need = np.clip(1 - counts / np.quantile(counts[counts > 0], 0.5), 0.1, 1)
    chances = (need / (own + _STEADYING))[answers]
    return Drawn(source, chances / chances.sum(), answers), own > 0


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
