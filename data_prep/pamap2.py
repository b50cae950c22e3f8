"""PAMAP2 (Reiss and Stricker 2012, UCI data set 231): nine people with sensors on wrist, chest and ankle, at 100 Hz.

This reader was tried only on simulated files. The signal is resampled to 50 Hz, and windows last 2.56 s and start 1.28
s apart. Only those that lie wholly inside one activity are kept, in the target too. No split is published, so three in
ten blocks of 20 s are test data.

- The domains are `subject101` to `subject109`. The 18 channels are each sensor's ±16 g accelerometer and gyroscope. The
  ±6 g accelerometer saturates, and is left out.
- The classes are the 12 activities of the folder `Protocol`, and `--labels all` adds the 6 of `Optional`. The time
  between activities is no class.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.recording import UNLABELLED, Part, Recording
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS, STANDARD_GRAVITY
from harda.data.writing import Prepared
from harda.data_prep.plain_numbers import read_numbers
from harda.data_prep.timed import in_time_blocks, steady
from harda.errors import HardaError

COLUMNS = 54  # time, activity, heart rate, and 17 for each device
DEVICES = {"hand": 3, "chest": 20, "ankle": 37}  # each one's first column, from 0
# Within a device: the accelerometer of ±16 g, since that of ±6 g saturates, and the gyroscope.
_ACC_AND_GYRO = (1, 2, 3, 7, 8, 9)
CHANNELS = tuple(f"{place}_{channel}" for place in DEVICES for channel in IMU_CHANNELS)
PROTOCOL = {
    1: "lying",
    2: "sitting",
    3: "standing",
    4: "walking",
    5: "running",
    6: "cycling",
    7: "Nordic walking",
    12: "ascending stairs",
    13: "descending stairs",
    16: "vacuum cleaning",
    17: "ironing",
    24: "rope jumping",
}
OPTIONAL = {
    9: "watching TV",
    10: "computer work",
    11: "car driving",
    18: "folding laundry",
    19: "house cleaning",
    20: "playing soccer",
}
_BETWEEN_ACTIVITIES = 0


def read(path: Path | None, labels: str = "protocol") -> Prepared:
    if path is None:
        raise HardaError("Get UCI data set 231 from archive.ics.uci.edu, and pass it: harda prepare pamap2 FILE.zip")
    if labels.lower() not in ("protocol", "all"):
        raise HardaError(f"Unknown --labels {labels!r} for PAMAP2. Choose protocol or all.")
    prepared = Prepared(dataset_preset("pamap2"))
    prepared.parts = _parts(path, labels.lower() == "all", prepared.notes)
    return prepared


def _parts(path: Path, with_optional: bool, notes: list[str]) -> Iterator[Part]:
    classes, found = PROTOCOL | OPTIONAL if with_optional else PROTOCOL, False
    for member in members(path, r"(?:(protocol|optional)/)?subject(\d+)\.dat", inside=r"pamap2_dataset\.zip"):
        if (member.match[1] or "").lower() == "optional" and not with_optional:
            continue
        found = True
        if recording := _recording(member, classes):
            yield from in_time_blocks(recording, f"subject{int(member.match[2])}")
        else:
            notes.append(f"Left out {member.name}: it has next to no row in which every sensor has a value.")
    if not found:
        raise HardaError(f"{path} has no file like Protocol/subject101.dat. Pass PAMAP2's zip or its folder.")


def _recording(member: Member, classes: dict[int, str]) -> Recording | None:
    table = read_numbers(member, member.read(), COLUMNS)
    codes = table[:, 1]
    for row in np.flatnonzero(~np.isin(codes, [_BETWEEN_ACTIVITIES, *PROTOCOL, *OPTIONAL]))[:1]:
        raise HardaError(
            f"{member}, line {row + 1}: unknown activity {codes[row]:g}. Restore the file from the original data set."
        )
    labels = np.select([codes == code for code in classes], range(len(classes)), UNLABELLED)
    signal = table[:, [first + column for first in DEVICES.values() for column in _ACC_AND_GYRO]]
    units = IMU_UNITS * len(DEVICES)
    signal[:, np.array(units) == "g"] /= STANDARD_GRAVITY
    return steady(member.name, table[:, 0], signal, CHANNELS, units, labels, tuple(classes.values()))
