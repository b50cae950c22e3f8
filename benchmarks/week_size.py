"""Time and memory of `prepare recordings` on a simulated day and week of three axes at 100 Hz, as CSV and as .cwa.

python benchmarks/week_size.py
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure, write_motion

SAMPLES_A_SECTOR = 80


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


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for days, suffix, options in ((1, "csv", ()), (7, "csv", ()), (7, "csv", ("--rate", 100)), (7, "cwa", ())):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"set/wearer/all.{suffix}")
            path.parent.mkdir(parents=True)
            if suffix == "csv":
                write_motion(path, days * 86_400, 100, ("acc_x", "acc_y", "acc_z"))
            else:
                write_cwa(path, days * 86_400 * 100, 100.4, lambda times: rng.normal(0.55, 0.3, (len(times), 3)))
            print(f"{days} day(s) as {suffix}", *options, end=": ")
            measure("prepare", "recordings", Path(scratch, "set"), "--out", Path(scratch, "set.h5"), *options)
