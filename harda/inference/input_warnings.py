"""What seems wrong with new input, judged by the profile of the windows that a model was adapted to."""

from collections.abc import Iterator, Sequence

import numpy as np

from harda.data.axes import SIGNED_PERMUTATIONS, describe_turn
from harda.data.diagnosis import ACCELERATIONS, gravity_unit
from harda.data.phase import without_phases
from harda.data.sensors import Sensor, plain_unit, triads
from harda.data.windows import WindowArray, WindowSpec, spread_sample
from harda.errors import HardaError, Message
from harda.model.info import ModelInfo
from harda.model.profile import Profile, never_change

_STEADY_WITH_GRAVITY = 0.5  # the share of an accelerometer's power in the windows' means
# In degrees, between a window's gravity and the nearest that the model knows. One wearer stays within the first.
_NEW_POSTURE, _KNOWN_POSTURE = 30.0, 15.0
_MOST_NAMED, _FEWEST_TO_JUDGE = 8, 20


def input_warnings(
    name: str, measures: np.ndarray, spec: WindowSpec, profile: Profile, optional: Sequence[int] = ()
) -> Iterator[tuple[str, Message]]:
    """Each fault in the input called `name`, with its sensor or "", from the `measures_of` some of its windows."""
    channels = spec.channels or tuple(f"channel {number}" for number in range(1, spec.shape[0] + 1))
    dead = never_change(measures[:, 2]).all(axis=0) & ~never_change(np.array(profile.high[2]))
    if dead.any():
        names = np.array(channels)[dead].tolist()
        listed = ", ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")
        is_spared = set(np.flatnonzero(dead)) <= set(optional)
        result = "so the model does without it" if is_spared else "but the model relies on it"
        yield "", Message(f"Dead channel: {listed} never changes in {name}, {result}.", "dead")
    for sensor, axes in triads(spec.channels).items():
        if profile.means and sensor.kind in ACCELERATIONS and not dead[axes].any():
            unit, known = plain_unit(spec.units[axes[0]]) if spec.units else "", np.array(profile.means)[:, axes]
            for kind, sentence in _gravity(name, sensor, measures[:, :2, axes], known, unit):
                yield str(sensor), Message(sentence, kind)
    levels = measures[..., : without_phases(spec).shape[0]]  # a phase wraps round, so its level says nothing
    if (outside := profile.outside(levels).mean()) > 0.5:
        sentence = (
            f"{outside:.0%} of {name} is far from what the model was adapted to. Check its units "
            "and how the device is worn, or run `harda calibrate`."
        )
        yield "", Message(sentence, "far")


def staleness(name: str, familiarity: np.ndarray) -> list[Message]:
    """A warning if what was learned of the wearer counted for under half, in the input called `name`."""
    if len(familiarity) < _FEWEST_TO_JUDGE or familiarity.mean() >= 1 / 2:
        return []
    sentence = (
        f"Stale: most of {name} is unlike what the model was calibrated on, so there it answers as the shipped model "
        "does. If the room, the device or the wearer has changed, run `harda calibrate` again."
    )
    return [Message(sentence, "stale")]


def refuse_other_units(windows: WindowArray, info: ModelInfo) -> None:
    """A bare array states no unit, but gravity shows one. A model must not learn a wearer from the wrong unit."""
    for sensor, axes in triads(info.spec.channels).items():
        if sensor.kind == "acc" and info.profile.means:
            unit = gravity_unit(spread_sample(windows)[:, axes].mean(axis=2, keepdims=True))
            known = gravity_unit(np.array(info.profile.means)[:, axes, None])
            if unit and known and unit != known:
                raise HardaError(
                    f"The unit of {sensor} in X_target looks like {unit}, but the model takes {known}. Convert it."
                )


def _gravity(
    name: str, sensor: Sensor, measures: np.ndarray, known: np.ndarray, stated: str
) -> Iterator[tuple[str, str]]:
    """`measures` has one accelerometer's means and log spreads, (windows, 2, 3), and `known` the profile's means."""
    means, spreads = measures[:, 0], np.exp(measures[:, 1])
    size, known_size = (np.median(np.linalg.norm(each, axis=1)) for each in (means, known))
    steady = np.square(means).mean() / (np.square(means).mean() + np.square(spreads).mean())
    unit, known_unit = gravity_unit(means[..., None]), gravity_unit(known[..., None], stated)
    if known_unit and not unit and size < 0.3 * known_size and steady < _STEADY_WITH_GRAVITY:
        yield (
            "gravity",
            f"Gravity: {sensor} lacks it in {name}, but the model expects it. Export the total acceleration.",
        )
    elif unit and not known_unit and known_size < 0.3 * size and steady > _STEADY_WITH_GRAVITY:
        yield "gravity", f"Gravity: {sensor} holds it in {name}, but the model was trained without. Export both alike."
    elif unit and known_unit and _degrees_off(means, known) > _NEW_POSTURE:
        # The first that fits is the plainest: flips come before swaps.
        turn = next(
            (turn for turn in SIGNED_PERMUTATIONS if _degrees_off(means @ turn.T, known) < _KNOWN_POSTURE), None
        )
        like = "" if turn is None else f", as if its {describe_turn(turn)} were the model's (x, y, z)"
        yield (
            "axes",
            f"Axes: in {name}, gravity pulls {sensor} another way than the model has seen{like}. The device was worn "
            "another way (run `harda calibrate`), its columns differ, or the posture is new.",
        )


def _degrees_off(means: np.ndarray, known: np.ndarray) -> float:
    """The angle from the nearest known direction that two windows in five exceed."""
    ours, theirs = (each / (np.linalg.norm(each, axis=1, keepdims=True) + 1e-30) for each in (means, known))
    return float(np.degrees(np.arccos(np.percentile((ours @ theirs.T).max(axis=1), 40).clip(-1, 1))))
