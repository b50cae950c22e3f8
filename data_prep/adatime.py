"""AdaTime's HAR, WISDM and HHAR (Ragab et al. 2023): train_N.pt and test_N.pt for each subject, already windowed.

The domains are `subjectN`, with the published windows and split. HAR is by Anguita et al. 2013, and WISDM by Kwapisz et
al. 2010. The files are loaded with a list of allowed types, so they cannot run code.

- WISDM and HHAR have one shape, so WISDM needs "wisdm" in the name of its folder or archive. The names of its classes
  assume that its codes are in alphabetical order.
- In HAR's published split, 85% of the test windows share half their samples with a train window.
"""

import io
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy._core.multiarray import _reconstruct

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.recording import Part, Recording
from harda.data.writing import Prepared
from harda.errors import HardaError

# The official files pickle numpy arrays. These are all that one needs, and none of them runs a file's code.
_ALLOWED: list[Any] = [
    _reconstruct,
    (_reconstruct, "numpy.core.multiarray._reconstruct"),
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in "bBhiIlLqQefd"},
]


@dataclass(frozen=True)
class _Layout:
    protocol: str | None
    sensors: dict[str, str]  # name and unit
    rate_hz: float | None
    classes: tuple[str, ...]


_HAR = _Layout(
    "adatime-har",
    {"body_acc": "g", "gyro": "rad/s", "total_acc": "g"},
    50.0,
    ("walk", "upstairs", "downstairs", "sit", "stand", "lie"),
)
_WISDM = _Layout(
    "adatime-wisdm", {"acc": ""}, 20.0, ("downstairs", "jogging", "sitting", "standing", "upstairs", "walking")
)
_OTHER = _Layout(None, {"acc": ""}, None, tuple("012345"))


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Get a set from github.com/emadeldeen24/AdaTime, and pass it: harda prepare adatime FOLDER")
    prepared = Prepared(dataset_preset("adatime"))
    prepared.parts = _parts(path, prepared)
    return prepared


def _parts(path: Path, prepared: Prepared) -> Iterator[Part]:
    layout = None
    for member in members(path, r"(train|test)_(\d+)\.pt"):
        samples, labels = _load(member)
        if samples.shape[1:] == (9, 128):
            layout = _HAR
        elif samples.shape[1:] == (128, 3):
            # WISDM and HHAR have the same shape, so only a name tells them apart.
            layout = _WISDM if "wisdm" in f"{path.resolve().name}/{member.name}".lower() else _OTHER
            samples = samples.transpose(0, 2, 1)
        else:
            raise HardaError(
                f"{member} has samples of shape {samples.shape}, where HAR has (n, 9, 128) and WISDM and HHAR "
                "(n, 128, 3). Use `harda prepare arrays` for other data."
            )
        if len(unknown := np.setdiff1d(labels, range(len(layout.classes)))):
            raise HardaError(f"{member} has the unknown label code {unknown[0]:g}. AdaTime's codes are 0 to 5.")
        channels = tuple(f"{sensor}_{axis}" for sensor in layout.sensors for axis in "xyz")
        units = tuple(unit for unit in layout.sensors.values() for _ in "xyz")
        recording = Recording.from_windows(
            member.name, samples, labels, layout.classes, channels, units, layout.rate_hz
        )
        yield Part(
            recording, f"subject{int(member.match[2])}", "train" if member.match[1].lower() == "train" else "test"
        )
    if layout is None:
        raise HardaError(f"{path} has no file like train_1.pt. Pass the folder or archive of one AdaTime set.")
    prepared.protocol = layout.protocol
    if layout is _OTHER:
        prepared.notes.append(
            "Classes keep their numbers. If this is WISDM, name its folder so, to get names and rate."
        )


def _load(member: Member) -> tuple[np.ndarray, np.ndarray]:
    content = io.BytesIO(member.read())
    try:
        with torch.serialization.safe_globals(_ALLOWED):
            stored = torch.load(content, map_location="cpu", weights_only=True)
        samples, labels = np.asarray(stored["samples"]).astype(np.float32), np.asarray(stored["labels"]).ravel()
    except pickle.UnpicklingError as error:
        raise HardaError(f"{member} is damaged, or holds more than arrays and is not safe to load.") from error
    except (RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
        raise HardaError(f"{member} is cut off, or lacks `samples` and `labels`. Download it again.") from error
    if samples.shape[:1] != labels.shape:
        raise HardaError(f"{member} has samples of shape {samples.shape} but {len(labels)} labels. Download it again.")
    return samples, labels
