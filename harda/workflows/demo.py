"""The demo: ship a model of five people, and calibrate it to five others, on the embedded smartwatch recordings.

People are chosen by their numbers alone. The first half are the source, and the second half are the new wearers. All
wear the watch on the left arm, except the last one.
"""

import sys
import tempfile
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from harda.configs import dataset_preset
from harda.configs.schema import TrainSettings
from harda.data.recording import Part, Recording
from harda.data.splits import TRAIN_SHARE
from harda.data.store import Dataset
from harda.data.writing import Prepared, write_dataset
from harda.data_prep import watch
from harda.errors import HardaError
from harda.files import write_whole
from harda.inference import folder
from harda.workflows import locate
from harda.workflows.run import Run

if TYPE_CHECKING:
    from harda.adapter import Adapter

SOURCES = tuple(f"subject{number}" for number in range(1, 6))
WEARERS = tuple(f"subject{number}" for number in range(6, 11))
ARMS = dict.fromkeys(SOURCES + WEARERS, "left") | {WEARERS[-1]: "right"}


def demo(out: str | PathLike | None = None, *, force: bool = False, verbose: bool = False) -> Run:
    """Train on five people of the embedded recordings, and calibrate to each of five others with no labels.

    Parameters
    ----------
    out : path, optional
        The run folder; by default runs/demo.
    force, verbose : bool
        Replace the run in the folder; show progress on standard error.

    Returns
    -------
    Run
        Its `model` is the shipped one. `metrics["wearers"]` has each wearer's weighted F1 before and after
        calibration, and the `verdict` is on all of them together.

    Examples
    --------
    >>> print(harda.demo().verdict["reason"])
    """
    with locate.run_folder(out, "demo", force, locate.REMEDY) as home, tempfile.TemporaryDirectory() as scratch:
        from harda.evaluation.task import adapter_for, labelled
        from harda.report import write_page

        write_dataset(path := Path(scratch, "watch.h5"), "watch", Prepared(dataset_preset("watch"), parts()))
        dataset, settings = Dataset(path), TrainSettings(source=SOURCES, folds=0)
        source = labelled(dataset, SOURCES, "train")
        shipped = adapter_for(dataset, settings).set_params(verbose=verbose)
        shipped.fit(source.windows, source.labels, domains=source.domains).set_params(verbose=False)
        windows = pd.concat(_meet(shipped, dataset, name, verbose) for name in WEARERS)
        metrics = shipped.training_ | _scores(windows)
        with folder.replacing(home) as new:
            shipped.save_model(new / folder.MODEL)
            folder.write_config(new, settings.model_copy(update=dict(shipped.settings_)))
            folder.write_metrics(new, metrics)
            write_page(new / folder.REPORT, "demo.html", metrics=metrics, **_strips(windows, shipped.classes_))
    return Run(home, shipped, None, metrics)


def exercises(person: str) -> list[Recording]:
    """One recording of each exercise, on the arm that the demo gives this person, in the order of the classes."""
    found = [part.recording for part in watch.read(None, by="arm").parts]
    return sorted((each for each in found if each.name.startswith(f"{person}-{ARMS[person]}-")), key=_exercise)


def parts() -> Iterator[Part]:
    """A wearer's model is calibrated on the start of each recording, and scored on the rest."""
    for person in SOURCES:
        yield from (Part(recording, person, "train") for recording in exercises(person))
    for person in WEARERS:
        for recording in exercises(person):
            edge = int(TRAIN_SHARE * len(recording.signal))
            yield Part(recording.cut(0, edge), person, "train")
            yield Part(recording.cut(edge, len(recording.signal)), person, "test")


def write_recordings(top: Path) -> None:
    """For the tutorial: the source as a file for each exercise, and the last wearer as two files with no labels."""
    if top.exists():
        raise HardaError(f"{top} already exists. Name a new folder for the recordings.")
    files: dict[str, list[Recording]] = {}
    for part in parts():
        if part.domain in SOURCES:
            person = part.domain.replace("subject", "person")  # so that no public set in data/ has the same domains
            files[f"team/{person}/{_exercise(part.recording)}.csv"] = [part.recording]
        elif part.domain == WEARERS[-1]:
            files.setdefault("first.csv" if part.split == "train" else "second.csv", []).append(part.recording)
    for name, recordings in files.items():
        first = recordings[0]
        assert first.channels and first.units and first.rate_hz
        header = [f"{channel} ({unit})" for channel, unit in zip(first.channels, first.units, strict=True)]
        table = pd.DataFrame(np.concatenate([each.signal for each in recordings]), columns=header)
        table.insert(0, "time (s)", table.index / first.rate_hz)
        write_whole(top / name, table.to_csv(index=False, float_format="%.3f", lineterminator="\n"))


def _exercise(recording: Recording) -> str:
    return recording.name.rpartition("-")[2]


def _meet(shipped: "Adapter", dataset: Dataset, wearer: str, verbose: bool) -> pd.DataFrame:
    """A row for each of the wearer's test windows, with its true label and both models' predictions."""
    if verbose:
        print(f"Calibrating to {wearer}, with no labels.", file=sys.stderr)
    calibrated, test = shipped.calibrate(dataset.windows(wearer, "train")), dataset.windows(wearer, "test")
    predictions = {"shipped": shipped.predict(test), "calibrated": calibrated.predict(test)}
    return pd.DataFrame({"wearer": wearer, "truth": dataset.labels(wearer, "test"), **predictions})


def _scores(windows: pd.DataFrame) -> dict[str, Any]:
    from harda.evaluation.verdict import verdict
    from harda.scores import score

    wearers = {}
    for name, own in windows.groupby("wearer", sort=False):
        truth = own["truth"].to_numpy()
        scores = {model: score(truth, own[model].to_numpy())["weighted_f1"] for model in ("shipped", "calibrated")}
        wearers[name] = {"arm": ARMS[name], **scores}
    bouts = windows.groupby(["wearer", "truth"]).ngroup().to_numpy()  # a person did each exercise once
    truth, after, before = (windows[column].to_numpy() for column in ("truth", "calibrated", "shipped"))
    return {"wearers": wearers, "verdict": verdict(truth, after, before, bouts)}


def _strips(windows: pd.DataFrame, classes: np.ndarray) -> dict[str, Any]:
    from harda.evaluation.strips import Panel, bouts_of
    from harda.report import COLOURS

    panels = []
    for name, own in windows.groupby("wearer", sort=False):
        codes = {row: pd.Index(classes).get_indexer(own[row]) for row in ("truth", "shipped", "calibrated")}
        places = np.arange(len(own)) / len(own)
        panels.append(Panel(name, [], {row: bouts_of(each, places, 1 / len(own)) for row, each in codes.items()}))
    return {"panels": panels, "legend": list(zip(classes, COLOURS, strict=False))}
