"""Simulated inputs for `timing.py`. A score on them shows only that a run has learned something."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harda.data_prep.opportunity_layout import CHANNELS, COLUMNS, LABELS
from harda.data_prep.wifi import CLASSES, PUBLISHED_FILES

SAMPLES_A_SECTOR = 80
AXES = tuple(f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz")
_BOUT_SECONDS, _ACTIVITIES = 20, 6
# Of the published ADL1 to ADL5 and Drill.
_OPPORTUNITY_ROWS = {
    "S1": (51_116, 32_224, 33_273, 32_955, 30_127, 54_966),
    "S2": (42_797, 30_182, 34_232, 32_748, 31_826, 53_398),
    "S3": (37_223, 27_825, 26_717, 27_681, 26_495, 70_928),
    "S4": (41_588, 27_737, 25_132, 22_230, 30_527, 45_460),
}
_WIFI_ROWS, _WIFI_ACTIVE_ROWS = 20_000, 5_000


def swings(seconds: np.ndarray, classes: np.ndarray, channels: int, person: int, noise: float) -> np.ndarray:
    """(samples, channels). Each class has its own rhythm and form, and each person their own pace and gains."""
    common, own = np.random.default_rng(0), np.random.default_rng(person + 1)
    hertz, forms = common.uniform(0.5, 4, 32), common.normal(size=(2, 32, channels)).astype(np.float32)
    pace, gains = own.lognormal(0, 0.1), own.lognormal(0, 0.2, channels)
    angles = 2 * np.pi * (pace * hertz[classes] * seconds)[:, None]
    motion = gains * (forms[0, classes] * np.sin(angles) + forms[1, classes] * np.cos(angles))
    return motion + np.random.default_rng([person, len(seconds)]).normal(0, noise, motion.shape)


def worn(seconds: np.ndarray, person: int = 0, channels: int = 3) -> np.ndarray:
    """Bouts of six activities in turn, on the first of `AXES`, with gravity."""
    return 0.15 * swings(seconds, _activities(seconds), channels, person, 0.5) + [0.6, 0, 0.8, 0, 0, 0][:channels]


def _activities(seconds: np.ndarray) -> np.ndarray:
    return (seconds // _BOUT_SECONDS % _ACTIVITIES).astype(int)


def write_wearers(folder: Path, seconds: int) -> None:
    """Three people's labelled recordings of six channels at 50 Hz, with one to train on and one to test."""
    for person, name in enumerate(("anna", "ben", "cleo")):
        (folder / name).mkdir(parents=True)
        for take, length in enumerate((seconds, seconds // 2)):
            times = np.arange(50 * length) / 50
            table = pd.DataFrame(worn(times, person, len(AXES)).round(4), pd.Index(times, name="time"), list(AXES))
            table["label"] = np.char.add("activity", _activities(times).astype(str))
            table.to_csv(folder / name / f"day{take + 1}.csv")


def write_motion(path: Path, seconds: int, rate_hz: int, channels: int) -> None:
    """As CSV: one second over and over, with times in seconds since 1970."""
    values = worn(np.arange(rate_hz) / rate_hz, channels=channels)
    second = "".join(
        f"@.{1000 * row // rate_hz:03},{','.join(f'{x:.4f}' for x in values[row])}\n" for row in range(rate_hz)
    )
    with path.open("w") as file:
        file.write(f"time,{','.join(AXES[:channels])}\n")
        file.writelines(second.replace("@", str(1_700_000_000 + count)) for count in range(seconds))


def write_parquet(path: Path, seconds: int) -> None:
    """Three axes at 100 Hz."""
    times = np.arange(100 * seconds) / 100
    values = np.resize(worn(times[: 100 * _BOUT_SECONDS * _ACTIVITIES]).astype(np.float32), (len(times), 3))
    pd.DataFrame(values, columns=list(AXES[:3])).assign(time=1_700_000_000 + times).to_parquet(path)


def write_opportunity(folder: Path, share: float) -> None:
    """OPPORTUNITY's 24 files, at this share of their lengths. A third of the time holds gestures of two seconds."""
    rng, (column, classes) = np.random.default_rng(0), LABELS["gestures"]
    folder.mkdir()
    for person, (subject, lengths) in enumerate(_OPPORTUNITY_ROWS.items()):
        for run, length in zip(("ADL1", "ADL2", "ADL3", "ADL4", "ADL5", "Drill"), lengths, strict=True):
            seconds = np.arange(int(share * length)) / 30
            count = len(seconds) // 60 + 1
            gestures = np.repeat(rng.integers(1, len(classes), count) * (rng.random(count) < 1 / 3), 60)[: len(seconds)]
            table = rng.integers(-400, 1000, (COLUMNS, len(seconds)))
            table[np.array(list(CHANNELS)) - 1] = 100 * swings(seconds, gestures, len(CHANNELS), person, 4).T
            table[0], table[-7:] = (1000 * seconds).round(), 0
            table[column - 1] = np.array(list(classes))[gestures]
            table[1:-7][rng.random((COLUMNS - 8, len(seconds))) < 0.02] = -99_999
            text, options = io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
            pyarrow.csv.write_csv(pa.table(list(table), list(map(str, range(COLUMNS)))), text, options)
            (folder / f"{subject}-{run}.dat").write_bytes(text.getvalue().replace(b"-99999", b"NaN"))


def write_wifi(folder: Path, share: float) -> None:
    """This share of the WiFi set's 557 inputs. They are links to one file of noise, and so need no disk space."""
    folder.mkdir()
    table = np.random.default_rng(0).normal(15, 5, (_WIFI_ROWS, 181))
    table[:, 0] = np.arange(_WIFI_ROWS) / 1000
    np.savetxt(folder / "signal", table, fmt="%.5g", delimiter=",")
    for room, files in PUBLISHED_FILES.items():
        for number in range(round(share * files)):
            activity = CLASSES[number % len(CLASSES)]
            key = f"siamak_{activity}_{number}" if room == "room-a" else f"{activity}_170308_1405_{number}"
            (folder / f"input_{'161219_' * (room == 'room-a')}{key}.csv").hardlink_to(folder / "signal")
            words = f"{activity}\n" * _WIFI_ACTIVE_ROWS + "NoActivity\n" * (_WIFI_ROWS - _WIFI_ACTIVE_ROWS)
            (folder / f"annotation_{key}.csv").write_text(words)


def write_cwa(path: Path, samples: int, true_hz: float, acceleration: Callable[[np.ndarray], np.ndarray]) -> None:
    """An Axivity AX3 file that is set to 100 Hz. `acceleration` gives (samples, 3) in g for times in seconds."""
    rate_code, header = 0x4A, bytearray(1024)
    header[:2], header[36] = b"MD", rate_code
    with path.open("wb") as file:
        file.write(header)
        for first in range(0, samples, 10_000 * SAMPLES_A_SECTOR):
            times = np.arange(first, min(first + 10_000 * SAMPLES_A_SECTOR, samples)) / true_hz
            starts = times[::SAMPLES_A_SECTOR]
            at = pd.to_datetime(1_700_000_000 + starts.astype(int), unit="s")
            parts = zip((at.year - 2000, at.month, at.day, at.hour, at.minute), (26, 22, 17, 12, 6), strict=True)
            stamps = at.second.to_numpy(np.int64) + sum(part.to_numpy(np.int64) << shift for part, shift in parts)
            fraction = (starts % 1 * 2**15).astype(int)
            words = np.zeros((len(starts), 256), np.uint16)  # a sector has 512 bytes
            words[:, 0], words[:, 1], words[:, 2] = int.from_bytes(b"AX", "little"), 508, 0x8000 | fraction
            words[:, 7], words[:, 8] = stamps & 0xFFFF, stamps >> 16
            words[:, 12], words[:, 14] = 0x3200 | rate_code, SAMPLES_A_SECTOR  # three axes of 16 bits
            words[:, 13] = -((2 * fraction * 100) >> 16)  # so that the stamp is that of the first sample
            words[:, 15:255] = np.round(256 * acceleration(times)).astype(np.int16).reshape(len(starts), -1)
            words[:, 255] = -words.sum(axis=1, dtype=np.uint16)
            file.write(words.astype("<u2").tobytes())
