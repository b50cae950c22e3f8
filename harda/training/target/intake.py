"""A survey of the target by the model so far, and what may therefore be taken from it.

Statistics, adversaries and virtual labels all assume that the target holds the source's mix of activities. A real
recording is mostly rest, or lacks half of them. So its windows are drawn to even out what is there, and training on it
is allowed only where most activities are found.
"""

import copy
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from harda.data.windows import WindowArray, Windows, find_stride, follows
from harda.models.ensemble import Model, each_look, looked_at, measured
from harda.models.landmarks import FAMILIAR
from harda.training.domains import Job
from harda.training.statistics import drawn_by, shift_statistics
from harda.training.target import given, remarks
from harda.training.target.guesses import Neighbours, best_guesses, points_of
from harda.training.target.levels import LevelView
from harda.training.target.strangeness import strangeness_of
from harda.training.target.suggestions import most_telling
from harda.training.target.thinning import even_chances
from harda.training.target.turning import confirmed_turn

_MOST_WINDOWS, _RUN = 8192, 16  # a longer target is sampled in runs of neighbours
_FEWEST_WINDOWS = 30
_ENOUGH = 0.4  # of its expected share: a class that has this much counts as wholly found
_TRACE = 0.25  # of that: with less, a class that has no label counts as lacking
# Shares of the classes that are found. Training begins a little above two in three, and counts fully from the second.
_DOUBTFUL, _COMPLETE = 0.71, 0.93
_LEAST_TRUST = 0.1  # less is not worth the time
_SHARE_WARY, _SHARE_PARTIAL, _SHARE_COMPLETE = 0.1, 0.25, 0.5  # of the way to the target's statistics


@dataclass(frozen=True)
class Intake:
    """What stages may take from the target. By default that is all of it, as it comes."""

    windows: WindowArray  # with the source's axes
    turn: np.ndarray | None = None  # which gave them those
    chances: np.ndarray | None = None  # (windows,): of being drawn
    guesses: np.ndarray | None = None  # (windows, classes)
    share: float = 1.0  # how far a network's statistics may move towards the target's
    trains: bool = True  # whether a loss may see the windows
    findings: dict[str, Any] = field(default_factory=dict)  # for metrics.json
    remarks: tuple[str, ...] = ()
    strangeness: np.ndarray | None = None  # (windows,): above 0 where one seems to be of no class
    spared: tuple[np.ndarray, ...] = ()  # for each member, its features of the classes that the target lacks
    trust: float = 1.0  # of what training on the target changes in a network, the share that is kept
    levels: LevelView | None = None  # of the windows, where the guesses cover most classes


def survey(model: Model, job: Job) -> Intake:
    assert job.target
    rows, windows, linked = _sample(model, job)
    expected = _expected(job)
    if job.target.labels is not None:
        return _informed(model, job, windows, linked, job.target.labels[rows])
    chances, levels = _thinned(model, windows, expected)
    is_enough = len(windows) >= _FEWEST_WINDOWS
    turn, turned = confirmed_turn(model, job, windows, chances) if is_enough else (None, [])
    if turn is not None:
        windows = windows.turned(turn)
        chances, levels = _thinned(model, windows, expected)

    # With part of the target's statistics, the model tells its activities apart far better, but also spreads them over
    # classes that are not there. So it looks twice: with a little of them, and with more.
    wary = looked_at(_moved(model, windows, chances, _SHARE_WARY), windows)[1]
    features, votes = each_look(_moved(model, windows, chances, _SHARE_COMPLETE), windows)
    probabilities = votes.mean(axis=0)
    neighbours = Neighbours(points_of(features), linked)
    answers, bolder = (neighbours.spread(each).argmax(axis=1) for each in (wary, probabilities))
    surely, perhaps = (_found(each, chances, expected) for each in (answers, bolder))
    found = (surely + perhaps) / 2

    trust = float(np.clip((found.mean() - _DOUBTFUL) / (_COMPLETE - _DOUBTFUL), 0, 1))
    complete = trust >= _LEAST_TRUST and is_enough
    trust, share = trust if complete else 0.0, _partial_share(surely) if is_enough else 0.0
    share += trust * (_SHARE_COMPLETE - share)
    levels_tell = model.levels_say is not None
    guesses = best_guesses(features, votes, levels, linked, chances, expected, levels_tell) if complete else None
    counts = np.bincount(answers, minlength=len(expected))
    findings = {
        "shares": dict(zip(job.classes, (counts / counts.sum()).round(3).tolist(), strict=True)),
        "absent": [
            name for name, each, count in zip(job.classes, found, counts, strict=True) if _absent(each, count, counts)
        ],
        "found": round(float(found.mean()), 3),
        "evenness": round(float(1 / np.square(chances).sum() / len(chances)), 3),
        "turned": turned,
        "statistics_share": round(share, 3),
        "trained_on": complete,
        "training_share": round(trust, 3),
    }
    measures = measured(model, windows)  # standardised as the classes' centres were
    strangeness = strangeness_of(features, measures, probabilities, chances, neighbours, model.landmarks, job.shares)
    said = remarks.on_survey(findings) if is_enough else remarks.on_too_few(len(windows))
    return Intake(
        windows,
        turn,
        chances,
        guesses,
        share,
        complete,
        findings,
        said,
        strangeness,
        (),
        trust,
        levels if complete else None,
    )


def _informed(model: Model, job: Job, windows: Windows, linked: np.ndarray, labels: np.ndarray) -> Intake:
    """The survey of a target with given labels, by a model that has taken what it can without them."""
    features, probabilities = looked_at(model, windows)
    chances = even_chances(features, probabilities, _expected(job))
    levels = LevelView(windows)
    points = given.likeness_points(model, windows, features, levels)
    spread = given.spread_labels(points, linked, probabilities, labels, chances, job.shares)
    found = _found(spread.guesses.argmax(axis=1), chances, _expected(job))
    # With no source at hand, a backbone that trains would forget the activities that the target lacks.
    lacking = np.setdiff1d(np.flatnonzero(found < _TRACE), labels)
    complete = not len(lacking) and len(windows) >= _FEWEST_WINDOWS
    findings = given.findings_on(spread, labels, job.classes) | {"trained_on": complete}
    before = given.earlier_strangeness(model, features)
    strangeness = before + (FAMILIAR - before) * np.clip(2 * spread.reach, 0, 1)
    drawn = given.drawing_chances(spread, chances)
    said, spared = remarks.on_given_labels(findings), given.class_features(model, lacking)
    intake = Intake(windows, None, drawn, spread.guesses, 0, complete, findings, said, strangeness, spared)
    return replace(intake, levels=levels if complete else None)


def suggestions(model: Model, job: Job, count: int) -> np.ndarray:
    """The rows of the target's windows that are most worth a label, the best first."""
    rows, windows, linked = _sample(model, job)
    chances = even_chances(*looked_at(model, windows), _expected(job))
    moved = _moved(model, windows, chances, _SHARE_PARTIAL)
    features, probabilities = looked_at(moved, windows)
    overlap = math.ceil(job.spec.samples / (_stride(job) or job.spec.samples)) - 1
    points = given.likeness_points(moved, windows, features)
    return rows[most_telling(points, linked, probabilities, chances, count, overlap)]


def _expected(job: Job) -> np.ndarray:
    """The classes' shares: between the source's and equal ones."""
    return np.sqrt(job.shares) / np.sqrt(job.shares).sum()


def guessed_again(model: Model, job: Job, intake: Intake) -> Intake:
    """With new guesses, from a model that has trained on the earlier ones."""
    assert intake.chances is not None and intake.levels
    linked, (features, votes) = _sample(model, job)[2], each_look(model, intake.windows)
    levels_tell = model.levels_say is not None
    guesses = best_guesses(features, votes, intake.levels, linked, intake.chances, _expected(job), levels_tell)
    return replace(intake, guesses=guesses)


def _thinned(model: Model, windows: Windows, expected: np.ndarray) -> tuple[np.ndarray, LevelView]:
    """Each window's chance of being drawn, and the windows' levels."""
    levels, (features, probabilities) = LevelView(windows), looked_at(model, windows)
    if model.levels_say is None:
        return even_chances(features, probabilities, expected), levels
    chances = even_chances(features, probabilities, expected, levels.standardised[:, 0].numpy())
    levels.centre_on(drawn_by(chances, len(chances)))
    return chances, levels


def _moved(model: Model, windows: Windows, chances: np.ndarray, share: float) -> Model:
    moved = copy.deepcopy(model)
    for network in moved.networks:
        shift_statistics(network, windows, chances, share)
    return moved


def _found(answers: np.ndarray, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each class, from 0 to 1, how far the target seems to hold it."""
    return np.minimum(np.bincount(answers, chances, len(expected)) / (_ENOUGH * expected), 1)


def _absent(found: float, count: int, counts: np.ndarray) -> bool:
    return found < 0.5 and count < 0.1 * np.median(counts[counts > 0]) + 1


def _sample(model: Model, job: Job) -> tuple[np.ndarray, Windows, np.ndarray]:
    """So many rows from all over, and labelled ones; their windows; and whether each follows the one before in time."""
    assert job.target
    windows, rows = job.target.windows, np.arange(len(job.target.windows))
    if len(rows) > _MOST_WINDOWS:
        firsts = np.linspace(0, len(rows) - _RUN, _MOST_WINDOWS // _RUN).astype(int)
        rows = (firsts[:, None] + np.arange(_RUN)).ravel()
        if job.target.labels is not None:
            rows = np.union1d(rows, given.some_of_each(job.target.labels, _MOST_WINDOWS // 2))
    linked = follows(windows, _stride(job))[rows] & (np.diff(rows, prepend=-2) == 1)
    return rows, model.turned(windows).select(rows), linked


def _stride(job: Job) -> int | None:
    assert job.target
    return job.spec.stride or find_stride(job.target.windows)


def _partial_share(found: np.ndarray) -> float:
    """The statistics of an activity or two would tell the model that they are the average one, so they give nothing."""
    return _SHARE_PARTIAL * float(np.clip(min((found.sum() - 2) / 0.8, found.mean() / 0.4), 0, 1))
