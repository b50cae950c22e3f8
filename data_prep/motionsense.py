"""MotionSense (Malekzadeh et al. 2019): a phone in a trouser pocket, a file for each trial and person, at 50 Hz.

The domains are `subjectN`, and trials 11 to 16 are test data. Windows last 2.56 s and start 1.28 s apart. The
acceleration is the sum of the columns `gravity` and `userAcceleration`.
"""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.recording import Part, Recording
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.data.writing import Prepared
from harda.errors import HardaError

CLASSES = {
    "dws": "downstairs",
    "ups": "upstairs",
    "wlk": "walking",
    "jog": "jogging",
    "sit": "sitting",
    "std": "standing",
}
LAST_TRAIN_TRIAL = 9
_COLUMNS = [f"{sensor}.{axis}" for sensor in ("gravity", "useracceleration", "rotationrate") for axis in "xyz"]


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Get MotionSense's A_DeviceMotion_data.zip, and pass it: harda prepare motionsense FILE.zip")
    return Prepared(dataset_preset("motionsense"), _parts(path))


def _parts(path: Path) -> Iterator[Part]:
    member = None
    for member in members(path, rf"({'|'.join(CLASSES)})_(\d+)/sub_(\d+)\.csv"):
        activity, trial, subject = member.match.groups()
        signal = _signal(member)
        labels = np.full(len(signal), list(CLASSES).index(activity.lower()))
        recording = Recording(member.name, signal, IMU_CHANNELS, IMU_UNITS, 50.0, labels, tuple(CLASSES.values()))
        yield Part(recording, f"subject{int(subject)}", "train" if int(trial) <= LAST_TRAIN_TRIAL else "test")
    if member is None:
        raise HardaError(f"{path} has no file like wlk_7/sub_1.csv. Pass MotionSense's A_DeviceMotion_data.")


def _signal(member: Member) -> np.ndarray:
    """Total acceleration and angular rate."""
    content = io.BytesIO(member.read())
    try:
        table = pd.read_csv(content, index_col=False, skipinitialspace=True).dropna(how="all")
        gravity, motion, rate = np.hsplit(
            table.rename(columns=lambda x: x.strip().lower())[_COLUMNS].to_numpy(float), 3
        )
    except KeyError as error:
        raise HardaError(
            f"{member} does not begin with comma-separated columns gravity, rotationRate and userAcceleration "
            "(.x, .y, .z). Pass MotionSense's A_DeviceMotion_data as published."
        ) from error
    except ValueError as error:
        raise HardaError(f"{member}: {str(error).strip()}. Restore the file from the original data set.") from error
    return np.hstack([gravity + motion, rate])
