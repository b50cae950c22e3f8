"""Many people, then a new wearer: what a shipped model scores in each of the ways that it is used."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.metrics import f1_score

from harda.adapter import Adapter
from harda.data.sensors import devices, optional_sensors, triads
from harda.data.store import Dataset
from harda.data.windows import Windows, WindowSpec
from harda.errors import HardaWarning
from harda.evaluation.forest import forest_predictions
from harda.evaluation.given import first_of_each
from harda.evaluation.mixes import mixed
from harda.evaluation.task import Labelled, labelled
from harda.training.trainer import Shared

ROWS = {
    "forest": "extra trees on ordinary features of the source",
    "shipped": "harda on the source",
    "calibrate": "that model, calibrated on the wearer's early windows",
    "adapt": "harda on the source and the early windows",
    "again": "calibrated four times over, each time on the next quarter of the early windows",
    "idle": "calibrated where noisy copies of the stillest class make it four fifths of the early windows",
    "half": "calibrated on the early windows of every other class",
    "one-class": "calibrated on the early windows of the commonest class",
    "three": "calibrated with the labels of the first three early windows of each class",
    "all": "calibrated with all early labels",
    "turned-shipped": "the shipped model, where the device is mounted 60° to 180° off throughout",
    "turned": "calibrated, likewise",
    "acc-only": "harda on the source's accelerometers alone",
    "no-gyro": "the shipped model, on a device that has only accelerometers",
    "tiny": "calibrated, and then shrunk",
}
ADAPTING = ("calibrate", "adapt", "again", "idle", "half", "one-class", "three", "all", "turned")
HARM = 0.05  # below the shipped model


@dataclass(frozen=True)
class Wearer:
    name: str
    early: Windows  # which a model may adapt to
    early_labels: np.ndarray
    late: Windows  # which only score. Each has a label
    late_labels: np.ndarray
    number: int = 0  # which decides how their device is turned


def rows_for(spec: WindowSpec) -> list[str]:
    """Those that apply to these windows."""
    left_out = set[str]()
    if not devices(spec.channels):
        left_out |= {"turned-shipped", "turned"}
    if not optional_sensors(devices(spec.channels)):
        left_out |= {"acc-only", "no-gyro"}
    if len(spec.shape) != 2:
        left_out |= {"idle", "tiny"}
    return [row for row in ROWS if row not in left_out]


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Over the classes that the truth has, since one wearer may lack some."""
    return float(f1_score(truth, predicted.astype(str), labels=np.unique(truth), average="macro"))


def calibrated(shipped: Adapter, wearer: Wearer, row: str, recipe: str = "auto") -> Adapter:
    """The shipped model after the calibration that this row stands for."""
    windows, labels = wearer.early, wearer.early_labels

    def calibrate(model: Adapter, own: object, given: np.ndarray | None = None) -> Adapter:
        return model.calibrate(own, y_target=given, new_classes=np.unique(labels).tolist(), recipe=recipe)

    if row == "again":
        quarters = np.array_split(np.arange(len(windows)), max(min(4, len(windows) // 2), 1))
        return reduce(calibrate, map(windows.select, quarters), shipped)
    if row in ("three", "all"):
        return calibrate(shipped, windows, first_of_each(labels, 3 if row == "three" else "all", wearer.name))
    if row in ("idle", "half"):
        own = mixed(windows, labels, "idle" if row == "idle" else "half", seed=0)
    elif row == "one-class":
        names, counts = np.unique(labels[labels != ""], return_counts=True)
        own = windows.select(np.flatnonzero(labels == names[counts.argmax()]))
    else:
        own = windows
    return calibrate(shipped, own) if len(own) > 1 else shipped


@dataclass
class Trial:
    """One source and one seed. Its models are trained when a row first needs them, and serve all its wearers."""

    adapter: Adapter  # not fitted
    source: Labelled
    shared: Shared = field(default_factory=dict)
    _last: tuple[Wearer, Adapter] | None = None  # the latest plain calibration, which `tiny` shrinks

    def score(self, row: str, wearer: Wearer, recipe: str = "auto") -> float:
        """`recipe` lists the steps of adaptation."""
        with warnings.catch_warnings(action="ignore", category=HardaWarning):
            return macro_f1(wearer.late_labels, self._predicted(row, wearer, recipe))

    def _predicted(self, row: str, wearer: Wearer, recipe: str) -> np.ndarray:
        source = self.source
        if row == "forest":
            return forest_predictions(source.windows, source.labels, wearer.late, self.shipped.settings_.seed)
        if row == "acc-only":
            return self._acc_only.predict(np.asarray(wearer.late)[:, self._is_acc])
        if row == "no-gyro":
            return self.shipped.predict(np.where(self._is_acc[:, None], np.asarray(wearer.late), np.nan))
        if row == "adapt":
            adapter = clone(self.adapter) if recipe == "auto" else clone(self.adapter).set_params(recipe=recipe)
            return self._fitted(adapter, target=wearer.early).predict(wearer.late)
        if row.startswith("turned"):
            wearer = turned(wearer, self.shipped.spec_)
        if row.endswith("shipped"):
            return self.shipped.predict(wearer.late)
        if row == "tiny":
            teacher = self._last[1] if self._last and self._last[0] is wearer else calibrated(self.shipped, wearer, row)
            return teacher.shrink(wearer.early, source.windows, accept_loss=True).predict(wearer.late)
        model = calibrated(self.shipped, wearer, row, recipe)
        if (row, recipe) == ("calibrate", "auto"):
            self._last = wearer, model
        return model.predict(wearer.late)

    def _fitted(self, adapter: Adapter, target: Windows | None = None, channels: np.ndarray | None = None) -> Adapter:
        windows = self.source.windows if channels is None else np.asarray(self.source.windows)[:, channels]
        return adapter.fit(windows, self.source.labels, target, self.source.domains, shared=self.shared)

    @cached_property
    def shipped(self) -> Adapter:
        return self._fitted(clone(self.adapter))

    @cached_property
    def _is_acc(self) -> np.ndarray:
        spec = self.shipped.spec_
        optional = [channel for each in optional_sensors(devices(spec.channels)).values() for channel in each]
        return ~np.isin(np.arange(spec.shape[0]), optional)

    @cached_property
    def _acc_only(self) -> Adapter:
        spec = self.shipped.spec_
        facts = {
            key: each and np.array(each)[self._is_acc].tolist() for key, each in spec if key in ("channels", "units")
        }
        return self._fitted(clone(self.adapter).set_params(**facts), channels=self._is_acc)


def turned(wearer: Wearer, spec: WindowSpec) -> Wearer:
    whole = mounting(wearer, spec)
    return replace(wearer, early=wearer.early.turned(whole), late=wearer.late.turned(whole))


def mounting(wearer: Wearer, spec: WindowSpec) -> np.ndarray:
    """(channels, channels), which rotates every sensor alike, by 60° to 180° about a random axis."""
    rng, whole = np.random.default_rng(wearer.number), np.eye(spec.shape[0], dtype=np.float32)
    axis = rng.normal(size=3)
    rotation = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(60, 180), degrees=True).as_matrix()
    for axes in triads(spec.channels).values():
        whole[np.ix_(axes, axes)] = rotation
    return whole


def wearer_of(dataset: Dataset, name: str) -> Wearer | None:
    """A domain's train windows are the early ones, and its test windows the late. None if either has no labels."""
    labels, late = dataset.labels(name, "train"), labelled(dataset, (name,), "test")
    if len(labels) < 2 or not (labels != "").any() or not len(late.labels):
        return None
    return Wearer(name, dataset.windows(name, "train"), labels, late.windows, late.labels, dataset.domains.index(name))


def summary(cells: pd.DataFrame) -> pd.DataFrame:
    """From a `score` for each `row`, `task`, `wearer` and `seed`, to a line for each row.

    A wearer's score is the mean over the seeds, and the whole is the mean over the tasks.
    """
    order = list(dict.fromkeys(cells["row"]))
    each = cells.pivot_table("score", ["task", "wearer"], "row")[order]
    change = each.sub(each["shipped"], axis=0)
    by_seed = cells.groupby(["row", "seed", "task"])["score"].mean().groupby(["row", "seed"]).mean()
    columns = {
        "macro F1": each.groupby("task").mean().mean(),
        "± over seeds": by_seed.groupby("row").std(),
        "against shipped": change.groupby("task").mean().mean(),
        "worst wearer": change.min(),
        f"wearers over {HARM} below": (change < -HARM).sum(),
    }
    return pd.DataFrame(columns).loc[order].rename_axis("row")
