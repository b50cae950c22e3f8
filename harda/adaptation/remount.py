"""Noticing that a device has been put on another way, by comparing the latest windows with earlier ones."""

from typing import NamedTuple

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy.spatial.transform import Rotation

from harda.adaptation.align_axes import Device, mutual_information
from harda.adaptation.arithmetic import evenly_spread, squared_distances
from harda.configs.schema import Strict
from harda.data.axes import SIGNED_PERMUTATIONS, sensor_turn
from harda.data.sensors import devices
from harda.model.ensemble import Model


class Change(NamedTuple):
    turn: np.ndarray  # (channels, channels), which takes the latest windows' axes to those of the earlier ones
    windows: int  # how many of the latest it holds for
    gain: float


class Remount(Strict):
    """A generalised likelihood ratio test for a change point (Willsky and Jones 1976), where the change is a turn.

    A window is described by its means and its second moments, which can be turned without the members. It gains by a
    turn as much as that lowers the logarithm of its distance to the nearest earlier window. A new posture can look
    like an old one that is turned, so the turned windows must show two activities or more, and the turn must raise the
    mutual information of windows and predictions, as for `AlignAxes`.
    """

    latest: PositiveInt = 48  # windows, among which the change is sought
    fewest: PositiveInt = 8  # after the change
    references: PositiveInt = 160  # of the earlier windows
    rotations: PositiveInt = 200  # at random, beside the 48 flips and swaps of the axes
    margin: PositiveFloat = 0.4  # that a window's gain must exceed
    least_gain: PositiveFloat = 16.0  # of all the windows after the change
    least_information: PositiveFloat = 0.05  # in nats

    def found(self, model: Model, windows: np.ndarray) -> Change | None:
        """For windows in order of time, as the members got them."""
        if not (change := self._candidate(model, windows)):
            return None
        latest = windows[-change.windows :]
        predicted = model.replace(turn=None).embed(np.concatenate([latest, change.turn @ latest])).probabilities
        predicted = predicted.reshape(2, len(latest), -1)
        as_they_are, when_turned = mutual_information(predicted)
        has_two_activities = np.sort(np.bincount(predicted[1].argmax(axis=1), minlength=2))[-2] >= self.fewest / 2
        return change if has_two_activities and when_turned - as_they_are > self.least_information else None

    def _candidate(self, model: Model, windows: np.ndarray) -> Change | None:
        if len(windows) < 2 * (latest := self.latest):  # while little is known, everything is new
            return None
        earlier = evenly_spread(len(windows) - latest, self.references)
        windows = np.concatenate([windows[earlier], windows[-latest:]])
        whole, changes = np.eye(windows.shape[1], dtype=np.float32), []
        for device in devices(model.info.spec.channels):
            if change := self._of_device(device, windows, latest):
                changes.append(change)
                for sensor, axes in device.items():
                    whole[np.ix_(axes, axes)] = sensor_turn(sensor, change.turn)
        return max(changes, key=lambda change: change.gain)._replace(turn=whole) if changes else None

    def _of_device(self, device: Device, windows: np.ndarray, latest: int) -> Change | None:
        moments = _Moments.of(windows[:, [axis for axes in device.values() for axis in axes]])
        known = moments.select(slice(-latest)).turned(device, np.eye(3)[None])[0]
        newest_first = moments.select(slice(None, -latest - 1, -1))

        def log_distances(turns: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
            turned = newest_first.select(rows).turned(device, turns)
            distances = squared_distances(turned.reshape(-1, turned.shape[-1]), known).min(axis=1)
            return np.log(distances + 0.01).reshape(len(turns), -1)

        def gains(turns: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
            """(turns, windows): the sum over the newest one, the newest two, and so on."""
            return np.cumsum(as_they_are[rows] - log_distances(turns, rows) - self.margin, axis=1)

        def best(turns: np.ndarray, count: int, rows: slice = slice(None)) -> np.ndarray:
            return turns[np.argsort(-gains(turns, rows)[:, 2:].max(axis=1))[:count]]

        as_they_are = log_distances(np.eye(3)[None])[0]
        among_known = squared_distances(known, known) + 1e9 * np.eye(len(known))
        if np.median(as_they_are[: self.fewest]) < np.median(np.log(among_known.min(axis=1) + 0.01)) + 2 * self.margin:
            return None
        rng = np.random.default_rng(0)
        random = Rotation.random(self.rotations, rng).as_matrix()
        turns = best(np.concatenate([SIGNED_PERMUTATIONS, random, -random]), 6, slice(None, None, 4))
        for degrees, count in ((15, 3), (8, 1), (4, 1)):
            nearby = Rotation.from_rotvec(rng.normal(0, degrees, (16, 3)), degrees=True).as_matrix()
            turns = best(np.concatenate([turns, *(nearby @ turns[:, None])]), count, slice(None, None, 2))
        sums = gains(turns)[0]
        length = self.fewest + int(sums[self.fewest - 1 :].argmax())
        return Change(turns[0], length, float(sums[length - 1])) if sums[length - 1] > self.least_gain else None


class _Moments(NamedTuple):
    """Of one device's windows, free of units."""

    means: np.ndarray  # (windows, channels)
    products: np.ndarray  # (windows, 2, channels x channels): of the channels with each other, and with their slopes
    sizes: np.ndarray  # (windows, sensors): the logarithm of the motion, which no turn changes

    @classmethod
    def of(cls, windows: np.ndarray) -> "_Moments":
        count, samples = len(windows), windows.shape[-1]
        vectors = windows.reshape(count, -1, 3, samples)
        means = vectors.mean(axis=3, keepdims=True)
        motion = vectors - means
        sizes = np.sqrt(3 * np.square(motion).mean(axis=(2, 3), keepdims=True))
        level = np.sqrt((np.square(means).sum(axis=2, keepdims=True) + np.square(sizes)).mean(axis=0)) + 1e-30
        sizes += 0.1 * sizes.mean(axis=0) + 1e-30
        unit = (motion / sizes).reshape(windows.shape)
        slopes = unit[..., 2:] - unit[..., :-2]
        slopes /= np.sqrt(3 * np.square(slopes).mean(axis=(1, 2), keepdims=True) + 1e-4)
        products = np.stack([unit @ unit.mT, unit[..., 1:-1] @ slopes.mT], axis=1) / samples
        return cls((means / level).reshape(count, -1), products.reshape(count, 2, -1), np.log(sizes[..., 0, 0]) / 2)

    def select(self, rows: slice) -> "_Moments":
        return _Moments(*(each[rows] for each in self))

    def turned(self, device: Device, turns: np.ndarray) -> np.ndarray:
        """(turns, windows, features)."""
        count, channels = self.means.shape
        whole = np.zeros((len(turns), channels, channels), np.float32)
        for place, sensor in enumerate(device):
            whole[:, 3 * place : 3 * place + 3, 3 * place : 3 * place + 3] = sensor_turn(sensor, turns)
        on_both_sides = np.einsum("tij,tkl->tjlik", whole, whole).reshape(len(turns), channels**2, -1)
        products = (self.products.reshape(2 * count, -1) @ on_both_sides).reshape(len(turns), count, -1)
        sizes = np.broadcast_to(self.sizes, (len(turns), *self.sizes.shape))
        return np.concatenate([self.means @ whole.mT, products, sizes], axis=2)
