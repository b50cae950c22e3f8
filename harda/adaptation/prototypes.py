"""The step that learns where a wearer's classes lie, with given labels or without."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax

from harda.adaptation.arithmetic import clusters, normalised, some_of_each, squared_distances
from harda.adaptation.channel_space import channel_space
from harda.adaptation.class_prior import class_prior
from harda.adaptation.held_out import bout_folds
from harda.adaptation.step import Context, Outcome, Step
from harda.data.windows import Windows
from harda.model.ensemble import Model
from harda.model.prototypes import ClassPrior, WearerPrototypes
from harda.networks.batches import over_batches
from harda.training.domains import Source, Target

_WINDOWS_AN_AXIS = 24  # of the source's, for its covariance. More did not raise the scores


@dataclass(frozen=True)
class _Problem:
    coordinates: np.ndarray  # (windows, axes)
    pseudo_labels: np.ndarray  # (windows, classes)
    weights: np.ndarray  # (windows,): up to 1
    prior_means: np.ndarray  # (classes, axes)
    prior_counts: np.ndarray  # (classes,)
    earlier: WearerPrototypes | None


class Prototypes(Step):
    """MAP adaptation of each class's mean (Reynolds et al. 2000), by EM on the members' features.

    A class's prototype moves from the source's mean to the wearer's as evidence comes in. Only sums and counts are
    kept, to which a later calibration adds. Given labels count as windows of fixed class, and correct the
    pseudo-labels of the windows around them. They count for more, or less, where held-out bouts show that to be better.
    """

    axes: PositiveInt = 48
    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.2  # of the covariance, towards a sphere
    relevance: PositiveFloat = 3.0  # the windows that the source's mean counts as. So does one given label
    temperature: PositiveFloat = 1.8  # of the squared distances, for each axis. Given labels lower it
    member_weight: NonNegativeFloat = 0.5  # the power of the members' probabilities in the answer
    weight: Annotated[float, Field(gt=0, le=1)] = 0.7  # of that answer, in the mean with the shipped model's
    rounds: PositiveInt = 3
    label_width: PositiveFloat = 0.25  # of the kernel by which labels correct pseudo-labels, for each axis
    label_gain: PositiveFloat = 10.0  # of that kernel
    trust_step: PositiveFloat = 8.0  # held-out bouts may show that labels count so many times more, or less
    covariance_relevance: PositiveFloat = 200.0  # the labelled windows that the source's covariance counts as
    inside: Annotated[float, Field(gt=0, lt=1)] = 0.9  # the share of the wearer's windows within the radius
    faded: Annotated[float, Field(gt=1)] = 3.0  # in squared radii: further off, the shipped model answers alone
    channel_variance: NonNegativeFloat = 0.0  # above 0, channel statistics are more axes, with this variance in all

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        embedding, windows = target.embedding(model), model.turned(target.windows)
        pseudo_labels = normalised(embedding.probabilities**2) if target.pseudo_labels is None else target.pseudo_labels
        labels = np.full(len(windows), -1) if target.labels is None else target.labels
        earlier = context.earlier if context.earlier and model.networks == context.earlier.networks else None
        prior = model.prior or (earlier.prior if earlier else None)
        if prior is None and context.source:  # the members have changed
            prior = self.source_prior(model, context.source)
        elif prior is None:  # with no source, or they were shipped with none
            classes = np.where(labels < 0, pseudo_labels.argmax(axis=1), labels)
            cells = np.zeros(len(labels), int)  # labels may tell apart what the pseudo-labels lump together
            for cell, rows in enumerate(
                clusters(embedding.points, pseudo_labels.shape[1]) if labels.max() >= 0 else ()
            ):
                cells[rows] = cell
            prior = class_prior(model, embedding.points, classes, cells, self.axes, self.shrinkage)
        model, coordinates, known = self._in_space(model.replace(prior=prior), target, windows, earlier)
        means = np.pad(prior.means.numpy(), [(0, 0), (0, coordinates.shape[1] - prior.means.shape[1])])
        weights = target.sample_weights / target.sample_weights.max()
        problem = _Problem(coordinates, pseudo_labels, weights, means, self.relevance * prior.known.numpy(), known)

        trust = self._trust(problem, labels, target.follows, embedding.probabilities)
        wearer, posterior = self._solved(problem, labels, trust)
        model, target = model.replace(wearer=wearer), target.replace(pseudo_labels=posterior)
        if model.networks != context.start.networks and (model.channel_space or not context.source):
            model = model.replace(fallback=context.start.fallback or Model(model.info, context.start.networks))
        is_lost = context.earlier and context.earlier.info.given_labels and not earlier
        remarks = ["The earlier labels were of input so unlike this that they could not be kept."] if is_lost else []
        return Outcome(model, target, {"label_trust": trust} if labels.max() >= 0 else {}, remarks)

    def source_prior(self, model: Model, source: Source) -> ClassPrior:
        """What a model must be shipped with for this step."""
        rows = some_of_each(source.labels, math.ceil(_WINDOWS_AN_AXIS * self.axes / len(model.info.classes)))
        points = model.replace(turn=None).embed(Windows.of(source.windows).select(rows)).points
        return class_prior(model, points, source.labels[rows], source.domains[rows], self.axes, self.shrinkage)

    def _in_space(
        self, model: Model, target: Target, windows: Windows, earlier: Model | None
    ) -> tuple[Model, np.ndarray, WearerPrototypes | None]:
        """The model with its channel space, the windows' coordinates, and the earlier sums that hold in that space."""
        assert model.prior is not None
        coordinates = model.prior(torch.from_numpy(target.embedding(model).points))
        known, space = (earlier.wearer, earlier.channel_space) if earlier else (None, None)
        if not (space and known and space.familiarity(over_batches(space, windows)).mean() > 1 / 2):  # another room
            had_space, space = space is not None, None
            if self.channel_variance:
                space = channel_space(windows, target.sample_weights, self.channel_variance, self.inside, self.faded)
            if known and (had_space or space):
                known = _labels_alone(known, coordinates.shape[1], space.middle.numel() if space else 0)
        if space is not None:
            coordinates = torch.cat([coordinates, over_batches(space, windows)], dim=1)
        return model.replace(channel_space=space), coordinates.numpy(), known

    def _trust(self, problem: _Problem, labels: np.ndarray, follows: np.ndarray, predicted: np.ndarray) -> float:
        """How much given labels count: 1, unless another value is clearly better on bouts that were held out."""
        folds = bout_folds(labels, follows)
        if not folds:
            return float(problem.earlier.trust) if problem.earlier else 1.0
        held, trusts = np.concatenate(folds), (1.0, self.trust_step, 1 / self.trust_step)

        def are_right(rows: np.ndarray, trust: float) -> np.ndarray:
            others = np.where(np.isin(np.arange(len(labels)), rows), -1, labels)
            inputs = torch.from_numpy(problem.coordinates[rows]), torch.from_numpy(predicted[rows])
            return self._solved(problem, others, trust)[0](*inputs)[0].argmax(dim=1).numpy() == labels[rows]

        weights = normalised(1 / np.bincount(labels[held])[labels[held]])
        right = np.array([np.concatenate([are_right(rows, trust) for rows in folds]) for trust in trusts], float)
        gains = (right - right[0]) * weights
        return trusts[np.argmax(gains.sum(axis=1) - np.sqrt(np.square(gains).sum(axis=1)))]  # less one standard error

    def _solved(self, problem: _Problem, labels: np.ndarray, trust: float) -> tuple[WearerPrototypes, np.ndarray]:
        """The prototypes, and the windows' pseudo-labels by them."""
        points, is_given = problem.coordinates, labels >= 0
        classes, axes = problem.prior_means.shape
        counts, sums, scatter, freedom = self._earlier_sums(problem)
        given = np.eye(classes)[labels[is_given]]
        residuals = points[is_given] - given @ (normalised(given.T) @ points[is_given])
        counts[1] += given.sum(axis=0)
        sums[1] += given.T @ points[is_given]
        scatter, freedom = scatter + residuals.T @ residuals, freedom + len(given) - given.any(axis=0).sum()
        stiffness = self.covariance_relevance / trust
        variances, directions = np.linalg.eigh((stiffness * np.eye(axes) + scatter) / (stiffness + freedom))
        whitening = (directions / np.sqrt(variances)).astype(np.float32)
        whitened = points @ whitening

        to_labels = squared_distances(whitened, (sums[1] / counts[1, :, None].clip(1)) @ whitening)
        pull = trust * self.label_gain * np.sqrt(counts[1]) * np.exp(-to_labels / (self.label_width * self.axes))
        is_new = problem.prior_counts == 0
        posterior = normalised(problem.pseudo_labels + pull)
        prior = posterior + is_new * posterior.max(axis=1, keepdims=True)
        label_weight = trust * self.relevance
        labelled = label_weight * counts[1].sum()
        certainty = 1 + label_weight * labelled / (labelled + counts[0].sum() + problem.weights[~is_given].sum())
        temperature = self.temperature * self.axes / certainty
        for _ in range(self.rounds):
            soft = normalised(posterior[~is_given] ** 2) * problem.weights[~is_given, None]
            own_counts, own_sums = counts[0] + soft.sum(axis=0), sums[0] + soft.T @ points[~is_given]
            evidence = own_counts + label_weight * counts[1]
            total = (evidence + problem.prior_counts).clip(1e-9)
            means = problem.prior_counts[:, None] * problem.prior_means + own_sums + label_weight * sums[1]
            centres = (means / total[:, None]) @ whitening
            precisions = 1 / (temperature * (1 + problem.prior_counts / total))  # a class that is hardly seen is broad
            distances = squared_distances(whitened, centres)
            posterior = softmax(np.log(prior + 1e-6) - precisions * distances, axis=1)
        radii = self._radii(distances, problem, is_shown=evidence >= min(1, evidence.max()))
        wearer = WearerPrototypes(
            counts=np.stack([own_counts, counts[1]]),
            sums=np.stack([own_sums, sums[1]]),
            scatter=scatter,
            degrees_of_freedom=float(freedom),
            whitening=whitening,
            centres=centres,
            precisions=precisions,
            log_priors=_log_priors(counts[1]),
            trust=trust,
            is_new=1.0 * is_new,
            member_weight=self.member_weight,
            weight=self.weight,
            radii=radii,
            faded=self.faded * np.sqrt(certainty),
        )
        return wearer, posterior

    def _radii(self, distances: np.ndarray, problem: _Problem, is_shown: np.ndarray) -> np.ndarray:
        """Each class's is that of all the windows, or its own or its earlier one if that is larger."""
        nearest, least = np.where(is_shown, distances, np.inf).argmin(axis=1), distances[:, is_shown].min(axis=1)

        def radius(rows: np.ndarray | slice) -> float:
            return np.quantile(least[rows], self.inside, weights=problem.weights[rows], method="inverted_cdf")

        radii = np.where(is_shown, radius(slice(None)), 0.0)
        for label in np.unique(nearest):
            radii[label] = max(radii[label], radius(nearest == label))
        return np.maximum(radii, problem.earlier.radii.numpy() if problem.earlier else 1e-9)

    def _earlier_sums(self, problem: _Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Counts, sums, scatter and its degrees of freedom. New windows supersede as many like earlier ones."""
        (classes, axes), earlier = problem.prior_means.shape, problem.earlier
        if earlier is None:
            return np.zeros((2, classes)), np.zeros((2, classes, axes)), np.zeros((axes, axes)), 0.0
        counts, sums = earlier.counts.double().numpy(), earlier.sums.double().numpy()
        nearest = squared_distances(problem.coordinates, sums[0] / counts[0, :, None].clip(1e-9)).argmin(axis=1)
        kept = np.maximum(
            counts[0] - np.bincount(nearest, problem.weights, classes), counts[0].clip(max=self.relevance)
        )
        sums[0] *= (kept / counts[0].clip(1e-9))[:, None]
        counts[0] = kept
        return counts, sums, earlier.scatter.double().numpy(), float(earlier.degrees_of_freedom)


def _log_priors(given: np.ndarray) -> np.ndarray:
    """From the counts of given labels, by half, as the members drew the source's classes. One with none is average."""
    logs = np.log(given.clip(1)) / 2
    return np.where(given > 0, logs - logs.sum() / max(np.count_nonzero(given), 1), 0.0)


def _labels_alone(known: WearerPrototypes, kept_axes: int, new_axes: int) -> WearerPrototypes:
    """In another room, only the given labels still hold, and only along the axes of the members' features."""
    is_labelled = torch.tensor([0.0, 1.0])[:, None]
    sums = torch.nn.functional.pad(known.sums[..., :kept_axes] * is_labelled[..., None], (0, new_axes))
    scatter = torch.block_diag(known.scatter[:kept_axes, :kept_axes], known.degrees_of_freedom * torch.eye(new_axes))
    return known.replace(
        counts=known.counts * is_labelled, sums=sums, scatter=scatter, radii=torch.full_like(known.radii, 1e-9)
    )
