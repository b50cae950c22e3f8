"""HAPT (Reyes-Ortiz et al. 2015, UCI data set 341): a phone on the waist, in continuous recordings at 50 Hz.

It is not for commercial use. The domains are `subjectN`, and all but a person's first experiment are test data. Windows
last 2.56 s and start 1.28 s apart. Only those that lie wholly inside one of the six basic activities are kept, in the
target too.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harda.configs import dataset_preset
from harda.data.archive import members
from harda.data.recording import UNLABELLED, Part, Recording
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.data.writing import Prepared
from harda.data_prep.plain_numbers import read_numbers
from harda.errors import HardaError

# Codes 1 to 6, named as in activity_labels.txt. Codes 7 to 12 are transitions, which the benchmark leaves out.
CLASSES = ("WALKING", "WALKING_UPSTAIRS", "WALKING_DOWNSTAIRS", "SITTING", "STANDING", "LAYING")
LAST_CODE = 12


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Get UCI data set 341 from archive.ics.uci.edu, and pass it: harda prepare hapt FILE.zip")
    return Prepared(dataset_preset("hapt"), _parts(path))


def _parts(path: Path) -> Iterator[Part]:
    segments = None
    sensors: dict[tuple[int, int], dict[str, np.ndarray]] = {}
    for member in members(path, r"labels\.txt|(acc|gyro)_exp(\d+)_user(\d+)\.txt"):
        if member.match[1]:
            key = int(member.match[3]), int(member.match[2])
            sensors.setdefault(key, {})[member.match[1].lower()] = read_numbers(member, member.read(), 3)
        else:
            segments = np.nan_to_num(read_numbers(member, member.read(), 5)).astype(int)
    if segments is None or not sensors:
        raise HardaError(f"{path} lacks labels.txt, or files like acc_exp01_user01.txt. Pass HAPT with its RawData.")
    users = set()
    for (user, experiment), files in sorted(sensors.items()):
        name = f"exp{experiment:02}_user{user:02}"
        if len(files) < 2 or len(files["acc"]) != len(files["gyro"]):
            raise HardaError(f"{path} needs acc_{name}.txt and gyro_{name}.txt, of one length. Download it again.")
        signal = np.hstack([files["acc"], files["gyro"]])
        labels = np.full(len(signal), UNLABELLED)
        for _, _, code, first, last in segments[segments[:, 0] == experiment]:
            if not 1 <= code <= LAST_CODE:
                raise HardaError(
                    f"labels.txt in {path} has the unknown label code {code}. HAPT's are 1 to {LAST_CODE}."
                )
            if not 1 <= first <= last <= len(signal):
                raise HardaError(f"labels.txt in {path} labels rows {first}-{last} of {name}, which has {len(signal)}.")
            if code <= len(CLASSES):
                labels[first - 1 : last] = code - 1
        recording = Recording(name, signal, IMU_CHANNELS, IMU_UNITS, 50.0, labels, CLASSES)
        yield Part(recording, f"subject{user}", "test" if user in users else "train")
        users.add(user)
