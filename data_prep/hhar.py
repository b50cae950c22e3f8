"""HHAR (Stisen et al. 2015, UCI data set 344): nine people, each with eight phones at the waist and four watches.

Only the accelerometers are read, since not every device has a gyroscope.

This reader was tried only on simulated files. The signal is resampled to 50 Hz, and windows last 2.56 s and start 1.28
s apart. Only those that lie wholly inside one activity are kept, in the target too. No split is published, so three in
ten blocks of 20 s are test data.

- The domains are the people `a` to `i`, each with their eight phones and no watch. The phones were worn together, so
  the blocks go by the time of day.
- With `--by device` or `--by model`, the watches are domains too, and the people `g` to `i` are the test data.
- Samples are spaced by `Creation_Time`, or by `Arrival_Time` where that clock does not run in nanoseconds.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harda.configs import dataset_preset
from harda.data.archive import Member, members
from harda.data.recording import UNLABELLED, Part, Recording, Split
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS, STANDARD_GRAVITY
from harda.data.writing import Prepared
from harda.data_prep.timed import in_time_blocks, steady
from harda.errors import HardaError

CLASSES = ("bike", "sit", "stand", "walk", "stairsup", "stairsdown")
TEST_PEOPLE = ("g", "h", "i")  # where a domain is a device
_NAMES = ["User", "Model", "Device"]
_COLUMNS = {"Arrival_Time": float, "Creation_Time": float, "x": "f4", "y": "f4", "z": "f4"}
_COLUMNS |= dict.fromkeys([*_NAMES, "gt"], "category")
_ROWS_A_CHUNK = 500_000
_PAUSE_SECONDS = 5.0  # a longer step of either clock ends a session


def read(path: Path | None, by: str = "person") -> Prepared:
    if path is None:
        raise HardaError("Get UCI data set 344 from archive.ics.uci.edu, and pass it: harda prepare hhar FILE.zip")
    if by not in ("person", "device", "model"):
        raise HardaError(f"Unknown --by {by!r} for HHAR. Choose person, device or model.")
    prepared = Prepared(dataset_preset("hhar"))
    prepared.parts = _parts(path, by, prepared.notes)
    return prepared


def _parts(path: Path, by: str, notes: list[str]) -> Iterator[Part]:
    # A person's phones and watches are worn in different places, and would be two domains in one.
    kinds, member = "phones" if by == "person" else "phones|watch", None
    for member in members(path, rf"(?:{kinds})_accelerometer\.csv", inside=r"activity.recognition.exp\.zip"):
        for (person, model, device), pieces in _by_wearer(member).items():
            table, kept = pd.concat(pieces, ignore_index=True), 0
            pieces.clear()
            for rows, recording in _sessions(f"{person}-{device}", table):
                kept += rows
                if by == "person":
                    yield from in_time_blocks(recording, person)
                else:
                    split: Split = "test" if person in TEST_PEOPLE else "train"
                    yield Part(recording, device if by == "device" else model, split)
            if kept < 0.99 * len(table):
                notes.append(
                    f"{person}-{device}: {len(table) - kept} of {len(table)} rows are in pieces too short to use."
                )
    if member is None:
        raise HardaError(f"{path} has no Phones_accelerometer.csv. Pass HHAR's zip, or `Activity recognition exp`.")


def _by_wearer(member: Member) -> dict[tuple[str, str, str], list[pd.DataFrame]]:
    """The file has 13 million rows, so it is read in chunks and kept as numbers."""
    codes = {name: code for code, name in enumerate(CLASSES)} | {"null": UNLABELLED, "": UNLABELLED}
    found, missing = defaultdict(list), dict.fromkeys("xyz", ("", "NaN", "nan"))
    options = {"usecols": list(_COLUMNS), "dtype": _COLUMNS, "keep_default_na": False, "na_values": missing}
    try:
        with member.open() as file, pd.read_csv(file, chunksize=_ROWS_A_CHUNK, index_col=False, **options) as chunks:
            for chunk in chunks:
                words = [word.strip().lower() for word in chunk["gt"].cat.categories]
                for word in sorted(set(words) - codes.keys())[:1]:
                    raise ValueError(f"the label {word[:40]!r} is none of {', '.join(CLASSES)} and null")
                chunk["gt"] = np.array([*map(codes.get, words), UNLABELLED], np.int8)[chunk["gt"].cat.codes]
                for names, rows in chunk.groupby(_NAMES, observed=True, sort=False):
                    found[names].append(rows.drop(columns=_NAMES))
    except HardaError:
        raise
    except ValueError as error:
        raise HardaError(f"{member}: {str(error).strip()[:200]}. Restore it from the original data set.") from error
    if any("" in names for names in found):
        raise HardaError(f"{member} has a row without its user or device, and may be cut off. Download it again.")
    return found


def _sessions(name: str, table: pd.DataFrame) -> Iterator[tuple[int, Recording]]:
    """Each unbroken session of one device, and its number of rows.

    Creation_Time is the sensor's own clock in ns, which on most devices counts from their start. Arrival_Time is the
    time of day in ms, but stamps samples in bursts. So the first spaces the samples, and the second places the session.
    """
    arrival, creation = table["Arrival_Time"].to_numpy() / 1e3, table["Creation_Time"].to_numpy() / 1e9
    signal, labels = table[["x", "y", "z"]].to_numpy() / STANDARD_GRAVITY, table["gt"].to_numpy()
    ends = np.flatnonzero(np.maximum(np.abs(np.diff(arrival)), np.abs(np.diff(creation))) > _PAUSE_SECONDS) + 1
    for rows in np.split(np.arange(len(table)), ends):
        seconds, passed = creation[rows] + np.median(arrival[rows] - creation[rows]), np.ptp(arrival[rows])
        if passed > _PAUSE_SECONDS and not 0.5 < np.ptp(seconds) / passed < 2:  # then the sensor's clock is not in ns
            seconds = arrival[rows]
        if recording := steady(name, seconds, signal[rows], IMU_CHANNELS[:3], IMU_UNITS[:3], labels[rows], CLASSES):
            yield len(rows), recording
