"""How well events are found in people whom the model has not seen, against merging its labels.

python benchmarks/events.py [--freezing FREEZING.npz] [--gestures FOLDER] [--rate 20] [--seed 0] [--checkpoints FOLDER]

FREEZING.npz has Daphnet's ankle sensor: `signal` (channels, samples), `label` (a place in `classes`, or -1), and for
each recording its `length`, `person` and `part`; also `channels`, `rate`, `window`, `stride` and `events`. The people
are dealt into three folds. FOLDER has subject1/session.csv and subject2/session.csv, each the other's source.
Counts are pooled over all recordings of the unseen people, and scored against the label of every sample.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from harda import Adapter, data_prep, read_recording
from harda.data.windows import WindowArray
from harda.model.event_scores import Counts, Truth
from harda.model.events import SPAN
from harda.training.trainer import Shared


@dataclass(frozen=True)
class Person:
    unlabelled: WindowArray  # to calibrate on
    recordings: list[pd.DataFrame]  # with the columns `time` and `label`


@dataclass(frozen=True)
class Fold:
    facts: dict[str, Any]  # for the Adapter
    source: tuple[WindowArray, np.ndarray, np.ndarray | None]  # windows, labels and people
    unseen: list[Person]


def freezing(path: Path) -> Iterator[Fold]:
    with np.load(path) as file:
        data = dict(file)
    window, stride, rate_hz = int(data["window"]), int(data["stride"]), float(data["rate"])
    channels, cuts = data["channels"].tolist(), np.cumsum(data["length"])[:-1]
    signals = np.split(data["signal"].T.astype(np.float32), cuts)
    labels = np.split(np.append(data["classes"], "")[data["label"]], cuts)
    windows = [sliding_window_view(signal, window, axis=0)[::stride] for signal in signals]

    def cut(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        middles = [labels[row][window // 2 :: stride][: len(windows[row])] for row in rows]
        people = np.repeat(data["person"][rows], list(map(len, middles)))
        return np.concatenate([windows[row] for row in rows]), np.concatenate(middles), people

    def person(name: str) -> Person:
        own = data["person"] == name
        tables = [pd.DataFrame(signals[row], columns=channels).assign(label=labels[row]) for row in np.flatnonzero(own)]
        early = cut(np.flatnonzero(own & (data["part"] == "early")))[0]
        return Person(early, [table.assign(time=table.index / rate_hz) for table in tables])

    facts = {"channels": channels, "rate_hz": rate_hz, "stride": stride, "modality": "imu"}
    for fold in range(3):
        unseen = np.unique(data["person"])[fold::3]
        source = cut(np.flatnonzero(~np.isin(data["person"], unseen)))
        yield Fold(facts | {"events": [str(data["events"])]}, source, list(map(person, unseen)))


def gestures(folder: Path) -> Iterator[Fold]:
    with tempfile.TemporaryDirectory() as scratch:
        dataset = data_prep.prepare("recordings", folder, Path(scratch, "gestures.h5"), window="2s", stride="0.5s")
        facts = dataset.info.spec.model_dump(exclude={"shape"}) | {"events": "all"}
        for source, target in (("subject1", "subject2"), ("subject2", "subject1")):
            recording = read_recording(folder / target / "session.csv", rate=facts["rate_hz"])
            assert recording.labels is not None
            table = pd.DataFrame(recording.signal, columns=recording.channels)
            table["time"], table["label"] = (
                table.index / facts["rate_hz"],
                np.array(recording.classes)[recording.labels],
            )
            train = dataset.windows(source, "train"), dataset.labels(source, "train"), None
            yield Fold(facts, train, [Person(dataset.windows(target, "train"), [table])])


def counts(model: Adapter, recording: pd.DataFrame) -> tuple[Counts, Counts]:
    """Of the model's merged labels, and of its events."""
    assert model.info_.events and model.spec_.rate_hz
    classes, rate_hz = list(model.info_.events.classes), model.spec_.rate_hz
    truth = Truth(recording["label"].to_numpy(str), recording.index > 0, classes, 1 / rate_hz, 1 / rate_hz)

    def scored(table: pd.DataFrame) -> Counts:
        table = table[table["label"].isin(classes)]
        spans = np.zeros(len(table), SPAN)
        spans["code"] = list(map(classes.index, table["label"]))
        spans["first"] = truth.numbers[0] + np.rint(table["start"] * rate_hz)
        spans["last"] = truth.numbers[0] + np.rint(table["end"] * rate_hz) - 1
        return truth.counts(np.sort(spans, order=["code", "first"]))

    timeline = model.timeline(recording.drop(columns="label"))
    return scored(timeline.segments), scored(timeline.events)


def measured(folds: Iterator[Fold], rate: float, state: Path | None, **settings: Any) -> pd.DataFrame:
    found: dict[tuple[str, str], list[Counts]] = {}
    for number, fold in enumerate(folds):
        (windows, labels, people), shared = fold.source, Shared()
        for asked in (None, rate):
            shipped = Adapter(**fold.facts, false_alarms=asked, **settings)
            shipped.fit(windows, labels, None, people, state and state / str(number), shared=shared)
            for person in fold.unseen:
                for name, model in {"shipped": shipped, "calibrated": shipped.calibrate(person.unlabelled)}.items():
                    merged, events = zip(*(counts(model, each) for each in person.recordings), strict=True)
                    if asked is None:
                        found.setdefault((name, "merged labels"), []).extend(merged)
                    found.setdefault((name, f"asked for {asked:g}" if asked else "default"), []).extend(events)
    columns = ("events", "found", "false_alarms_per_hour", "event_f1", "time_f1")
    totals = {row: reduce(add, each) for row, each in found.items()}
    return pd.DataFrame({row: {key: getattr(total, key) for key in columns} for row, total in totals.items()}).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("freezing", "gestures", "checkpoints"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--rate", type=float, default=20, help="false alarms an hour")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    for name, folds_of in {"freezing": freezing, "gestures": gestures}.items():
        if path := getattr(options, name):
            state = options.checkpoints and options.checkpoints / f"{name}-{options.seed}"
            table = measured(folds_of(path), options.rate, state, random_state=options.seed, steps=options.steps)
            print(name, table.sort_index(level=0, sort_remaining=False).round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
