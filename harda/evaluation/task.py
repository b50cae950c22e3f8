"""A task is a data set, its source domains and a target. Training gets the target's labels only on request."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from harda.adapter import Adapter
from harda.configs.benchmark import TargetMix
from harda.configs.recipe import find_recipe
from harda.configs.schema import LabelCount, Settings
from harda.data.recording import Split
from harda.data.store import Dataset
from harda.data.windows import WindowArray, Windows
from harda.errors import HardaError
from harda.evaluation.given import first_of_each
from harda.evaluation.intervals import bouts
from harda.evaluation.mixes import mixed, mixed_labels
from harda.frontends import FRONTENDS
from harda.networks import BACKBONES
from harda.training.trainer import Shared


@dataclass(frozen=True)
class Labelled:
    windows: Windows
    labels: np.ndarray
    domains: np.ndarray


def dataset_for(settings: Settings, dataset: Dataset) -> Dataset:
    """With WiFi's phase where the chosen front end needs it, or where the recipe can use it and the file has one."""
    wanting = {name for name, frontend in FRONTENDS.items() if frontend.needs_phase}
    if settings.frontend or not dataset.has_phase:
        asked = settings.frontend in wanting
    else:
        asked = any(wanting & set(each.frontend) for each in find_recipe(settings.recipe, "csi").members)
    return Dataset(dataset.path, phase=True) if asked else dataset


def labelled(dataset: Dataset, domains: tuple[str, ...], split: Split) -> Labelled:
    """Only the windows that have a label: unlabelled time trains nothing supervised, and is never scored."""
    labels = dataset.labels(domains, split)
    rows = np.flatnonzero(labels != "")
    names = dataset.index(domains, split)["domain"].to_numpy(str)
    return Labelled(dataset.windows(domains, split).select(rows), labels[rows], names[rows])


def to_train_on(dataset: Dataset, domains: tuple[str, ...], settings: Settings) -> Labelled:
    """The labelled train windows. With events, also those between them, labelled "", since an alarm runs across."""
    if not settings.events:
        return labelled(dataset, domains, "train")
    names = dataset.index(domains, "train")["domain"].to_numpy(str)
    return Labelled(dataset.windows(domains, "train"), dataset.labels(domains, "train"), names)


def scored_bouts(dataset: Dataset, target: str) -> np.ndarray:
    """For each labelled test window, the number of its bout."""
    labels, stretches = dataset.labels(target, "test"), dataset.index(target, "test")["stretch"].to_numpy()
    return bouts(labels[labels != ""], stretches[labels != ""], dataset.info.spec)


def smoothed(model: Adapter, dataset: Dataset, target: str) -> np.ndarray:
    """Smoothed predictions for the labelled test windows. Unlabelled ones take part, as they would in use."""
    return model.predict(dataset.windows(target, "test"), smooth=True)[dataset.labels(target, "test") != ""]


def check_sources(dataset: Dataset, sources: tuple[str, ...]) -> None:
    """From now on, the data set spells its labels as these do."""
    dataset.spell_like(dataset.labels(sources, "train"))
    for source in sources:
        if not (dataset.labels(source, "train") != "").any():
            raise HardaError(f"{source} has no labelled train windows in {dataset.path}. Choose another source.")


def adapter_for(dataset: Dataset, settings: Settings) -> Adapter:
    info = dataset.info
    if not settings.backbone and info.backbone not in BACKBONES:  # a data file must not get to name code
        raise HardaError(f"{dataset.path} names the unknown backbone {info.backbone!r}. Pass --backbone.")
    return Adapter.from_settings(settings, info.spec).set_params(backbone=settings.backbone or info.backbone)


def reading_as(dataset: Dataset, fitted: Adapter) -> Adapter:
    """Have a model read raw files as those of its data set were read."""
    fitted.model_ = fitted.model_.with_info(source_read_by_0_2=dataset.is_of_0_2)
    return fitted


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    sources: tuple[str, ...]
    target: str

    def __post_init__(self) -> None:
        if self.target in self.sources:
            raise HardaError(f"{self.target} is both a source and the target. Choose different domains.")
        check_sources(self.dataset, self.sources)
        if not len(self.dataset.index(self.target, "train")):
            raise HardaError(f"{self.target} has no train windows in {self.dataset.path}. Choose another target.")

    @cached_property
    def source(self) -> Labelled:
        return labelled(self.dataset, self.sources, "train")

    @cached_property
    def target_windows(self) -> Windows:
        return self.dataset.windows(self.target, "train").select(self._target_order)

    def mixed_target(self, mix: TargetMix, seed: int) -> WindowArray:
        """For a benchmark: the target's train windows, made lopsided."""
        return mixed(self.target_windows, self.dataset.labels(self.target, "train")[self._target_order], mix, seed)

    def given_labels(self, count: LabelCount, mix: TargetMix | None = None) -> np.ndarray:
        """For each of the target's windows, or of its mix, the label that `--target-labels` hands over, or ""."""
        labels = self.dataset.labels(self.target, "train")
        given = first_of_each(labels, count, self.target)[self._target_order]
        return mixed_labels(self.target_windows, labels[self._target_order], given, mix) if mix else given

    @cached_property
    def _target_order(self) -> np.ndarray:
        """Ready-made windows are often sorted by class, so their order would give their labels away."""
        count = len(self.dataset.index(self.target, "train"))
        return np.arange(count) if self.dataset.info.spec.stride else np.random.default_rng(0).permutation(count)

    def adapter(self, settings: Settings) -> Adapter:
        return adapter_for(self.dataset, settings)

    def fit(
        self,
        settings: Settings,
        checkpoints: Path | None = None,
        verbose: bool = False,
        shared: Shared | None = None,
        target: WindowArray | None = None,
    ) -> Adapter:
        """`target` stands in for the target's train windows."""
        adapter = self.adapter(settings).set_params(verbose=verbose)
        source = to_train_on(self.dataset, self.sources, settings) if settings.events else self.source
        target = self.target_windows if target is None else target
        adapter.fit(source.windows, source.labels, target, source.domains, checkpoints, shared=shared)
        return reading_as(self.dataset, adapter)
