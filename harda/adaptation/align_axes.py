"""The step that finds how a device has been turned or mirrored."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.spatial.transform import Rotation
from scipy.stats import entropy

from harda.adaptation.arithmetic import squared_distances, unit_length
from harda.adaptation.sample_weights import SampleWeights
from harda.adaptation.step import Context, Outcome, Step
from harda.data.axes import SIGNED_PERMUTATIONS, describe_turn, sensor_turn
from harda.data.sensors import Sensor, devices, triads
from harda.model.ensemble import Model
from harda.training.budget import forward_operations
from harda.training.domains import Target
from harda.training.statistics import drawn_by

Device = Mapping[Sensor, list[int]]


class AlignAxes(Step):
    """Search for the rotation or reflection under which the wearer's windows suit the model best.

    They suit it if the mutual information of windows and predictions is high (Bridle et al. 1991), and if they lie near
    the source's class prototypes. Neither needs the source. The search is by successive halving (Jamieson and Talwalkar
    2016), for all devices together and then for each alone. A large turn can swap two postures unseen, and a reflection
    left and right. So a large rotation must clearly beat the best small one, a reflection must clearly beat both, and
    given labels may overrule either. On a recording of one activity no turn gains.
    """

    rotations: PositiveInt = 600  # at random. The 48 with the likeliest postures join the flips and swaps of the axes
    windows: PositiveInt = 16  # in the first round. Each later round has twice as many, and fewer turns
    degrees: PositiveFloat = 25.0  # of the rotations that refine a turn
    least_gain: NonNegativeFloat = 0.08  # in nats, of the information, and of its mean with the nearness
    most_operations: PositiveFloat = 1e11  # a costly model gets fewer searches, or none

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        found, before = devices(model.info.spec.channels), model
        if found and len(target.windows) >= self.windows:
            rng = np.random.default_rng(0)
            random = Rotation.random(self.rotations, rng).as_matrix() * rng.choice([1, -1], (self.rotations, 1, 1))
            likeliest = _by_posture(model, target, random)[: len(SIGNED_PERMUTATIONS)]
            searches = [(found, np.concatenate([SIGNED_PERMUTATIONS, likeliest]))]
            if len(found) > 1:
                searches += [([device], SIGNED_PERMUTATIONS) for device in found]
            spent, cost = 0, 2 * self.windows * sum(map(forward_operations, model.networks))
            for chosen, turns in searches:
                if (spent := spent + cost * len(turns)) <= self.most_operations:
                    model = self._searched(model, target, chosen, turns, rng)
        if model is before or model.turn is None:
            return Outcome(model, target, {"turned": []})

        if target.weights is not None:  # they were made of features of the wrong axes
            target = target.replace(weights=SampleWeights().weights(model, target))
        firsts = [next(iter(device.items())) for device in found]
        turned = [
            f"{sensor.place} {describe_turn(model.turn.numpy()[np.ix_(axes, axes)])}".strip() for sensor, axes in firsts
        ]
        remark = f"The target's axes are turned to {', '.join(turned)}, to match the source."
        return Outcome(model, target, {"turned": turned}, [remark])

    def _searched(
        self, model: Model, target: Target, chosen: Sequence[Device], turns: np.ndarray, rng: np.random.Generator
    ) -> Model:
        """The model with the best of these turns for the chosen devices; or itself, if none is clearly better."""
        identity = np.eye(model.info.spec.shape[0], dtype=np.float32)
        present, unturned = identity if model.turn is None else model.turn.numpy(), model.replace(turn=None)

        def whole(turns: np.ndarray, others: np.ndarray) -> np.ndarray:
            """(turns, channels, channels), where the devices that are not chosen keep their part of `others`."""
            matrices = np.tile(others, (len(turns), 1, 1))
            for sensor, axes in (item for device in chosen for item in device.items()):
                matrices[:, np.array(axes)[:, None], axes] = sensor_turn(sensor, turns)
            return matrices

        def scores(matrices: np.ndarray, doublings: int) -> np.ndarray:
            rows = drawn_by(target.sample_weights, min(self.windows << doublings, len(target.windows)))
            return _scores(unturned, matrices[:, None] @ target.windows[rows])

        def best(matrices: np.ndarray, doublings: int, count: int) -> np.ndarray:
            return matrices[np.argsort(-scores(matrices, doublings)[:, 1], kind="stable")[:count]]

        def refined(matrix: np.ndarray) -> np.ndarray:
            for angle in (self.degrees, self.degrees / 2):  # a small rotation each way about three random axes
                axes = Rotation.random(None, rng).as_matrix()
                nearby = Rotation.from_rotvec(angle * np.vstack([axes, -axes]), degrees=True).as_matrix()
                matrix = best(np.concatenate([matrix, whole(nearby, identity) @ matrix]), 2, 1)
            return matrix

        axes = next(iter(chosen[0].values()))
        mirrors = np.linalg.det(turns) * np.linalg.det(present[np.ix_(axes, axes)]) < 0
        kinds = [whole(turns[rows], present) for rows in (~mirrors, mirrors)]
        found = [best(best(best(matrices, 0, len(matrices) // 6), 1, 3), 2, 1) for matrices in kinds]
        to_beat, result = scores(present[None], 3), model
        promising = [matrix for matrix in found if (scores(matrix, 3) - to_beat).min() > self.least_gain / 2]
        for matrix in map(refined, [present[None], *promising] if promising else []):
            own, turned = scores(matrix, 3), model.replace(turn=torch.from_numpy(matrix[0]))
            gains = (own - to_beat).min() > self.least_gain
            if gains and _right_labels(turned, target) >= _right_labels(result, target):
                result = turned
            to_beat = np.maximum(to_beat, own)
        return result


def _scores(model: Model, windows: np.ndarray) -> np.ndarray:
    """For each of several sets of windows, (sets, 2): the mutual information, and its mean with their nearness.

    The nearness is minus the mean log distance to the nearest class prototype. A model of format 1 or 2 has none.
    """
    embedding, sets = model.embed(np.concatenate(windows)), windows.shape[:2]
    information = nearness = mutual_information(embedding.probabilities.reshape(*sets, -1))
    if (prior := model.prior) is not None:
        distances = squared_distances(prior(torch.from_numpy(embedding.points)).numpy(), prior.means.numpy())
        nearness = -np.log(distances.min(axis=1).clip(1e-9)).reshape(sets).mean(axis=1) / 2
    return np.stack([information, (information + nearness) / 2], axis=1)


def mutual_information(predicted: np.ndarray) -> np.ndarray:
    """Of windows and predictions, in nats, for each of several sets of probabilities: (sets, windows, classes)."""
    return entropy(predicted.mean(axis=1), axis=-1) - entropy(predicted, axis=-1).mean(axis=1)


def _right_labels(model: Model, target: Target) -> int:
    """How many of the given labels the model predicts."""
    if target.labels is None or not len(rows := np.flatnonzero(target.labels >= 0)):
        return 0
    return int((model.embed(target.windows.select(rows)).probabilities.argmax(axis=1) == target.labels[rows]).sum())


def _by_posture(model: Model, target: Target, turns: np.ndarray) -> np.ndarray:
    """The turns, with those first that bring gravity nearest to where the shipped model has seen it point."""
    shipped = model.anchor or model
    accelerometers = [axes for sensor, axes in triads(model.info.spec.channels).items() if sensor.kind == "acc"]
    if not shipped.info.profile.means:
        return turns
    known = shipped.turned(np.array(shipped.info.profile.means)[..., None])[:][..., 0]
    means = target.windows[drawn_by(target.sample_weights, len(known))].mean(axis=-1)
    distances = np.zeros(len(turns))
    for axes in accelerometers:
        ours, theirs = (unit_length(each[:, axes]).astype(np.float32) for each in (means, known))
        distances += [np.sqrt(1.001 - (theirs @ turn @ ours.T).max(axis=0)).mean() for turn in turns.astype(np.float32)]
    return turns[np.argsort(distances, kind="stable")]
