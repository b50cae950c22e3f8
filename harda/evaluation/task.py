"""A task is a data set, its source domains and a target. It hands training the target without its labels."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from harda.adapter import Adapter
from harda.configs.schema import Settings
from harda.data.recording import Split
from harda.data.store import Dataset
from harda.data.windows import Windows
from harda.errors import HardaError
from harda.models import BACKBONES


@dataclass(frozen=True)
class Labelled:
    windows: Windows
    labels: np.ndarray
    domains: np.ndarray


def labelled(dataset: Dataset, domains: tuple[str, ...], split: Split) -> Labelled:
    """Only the windows that have a label: unlabelled time trains nothing supervised, and is never scored."""
    labels = dataset.labels(domains, split)
    rows = np.flatnonzero(labels != "")
    names = dataset.index(domains, split)["domain"].to_numpy(str)
    return Labelled(dataset.windows(domains, split).select(rows), labels[rows], names[rows])


def smoothed(model: Adapter, dataset: Dataset, target: str) -> np.ndarray:
    """Smoothed predictions for the labelled test windows. Unlabelled ones take part, as they would in use."""
    return model.predict(dataset.windows(target, "test"), smooth=True)[dataset.labels(target, "test") != ""]


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    sources: tuple[str, ...]
    target: str

    def __post_init__(self) -> None:
        if self.target in self.sources:
            raise HardaError(f"{self.target} is both a source and the target. Choose different domains.")
        for source in self.sources:
            if not (self.dataset.labels(source, "train") != "").any():
                raise HardaError(
                    f"{source} has no labelled train windows in {self.dataset.path}. Choose another source."
                )
        if not len(self.dataset.index(self.target, "train")):
            raise HardaError(f"{self.target} has no train windows in {self.dataset.path}. Choose another target.")

    @cached_property
    def source(self) -> Labelled:
        return labelled(self.dataset, self.sources, "train")

    @cached_property
    def target_windows(self) -> Windows:
        return self.dataset.windows(self.target, "train")

    def adapter(self, settings: Settings) -> Adapter:
        info = self.dataset.info
        if not settings.backbone and info.backbone not in BACKBONES:  # a data file must not get to name code
            raise HardaError(f"{self.dataset.path} names the unknown backbone {info.backbone!r}. Pass --backbone.")
        return Adapter.from_settings(settings, info.spec).set_params(backbone=settings.backbone or info.backbone)

    def fit(self, settings: Settings, checkpoints: Path | None = None, verbose: bool = False) -> Adapter:
        adapter, source = self.adapter(settings).set_params(verbose=verbose), self.source
        return adapter.fit(source.windows, source.labels, self.target_windows, source.domains, checkpoints)
