"""Time and memory of `prepare` and `adapt` on simulated files of the WiFi set's size. It measures no accuracy.

python benchmarks/wifi_size.py

The 557 inputs are links to one file of 20,000 rows, so only the data set itself, 6 GB, needs disk space.
"""

import tempfile
from pathlib import Path

import numpy as np
from measure import measure

from harda.data_prep.wifi import CLASSES, PUBLISHED_FILES

ROWS, ACTIVE_ROWS = 20_000, 5_000


def simulate(folder: Path) -> None:
    table = np.random.default_rng(0).normal(15, 5, (ROWS, 181))
    table[:, 0] = np.arange(ROWS) / 1000
    np.savetxt(folder / "signal", table, fmt="%.5g", delimiter=",")
    for room, files in PUBLISHED_FILES.items():
        for number in range(files):
            activity = CLASSES[number % len(CLASSES)]
            key = f"siamak_{activity}_{number}" if room == "room-a" else f"{activity}_170308_1405_{number}"
            (folder / f"input_{'161219_' * (room == 'room-a')}{key}.csv").hardlink_to(folder / "signal")
            words = f"{activity}\n" * ACTIVE_ROWS + "NoActivity\n" * (ROWS - ACTIVE_ROWS)
            (folder / f"annotation_{key}.csv").write_text(words)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        simulate(Path(scratch))
        data = Path(scratch, "simulated.h5")
        measure("prepare", "wifi", scratch, "--out", data)
        for options in ((), ("--backbone", "wifi-small", "--recipe", "paper")):
            task = "--data", data, "--source", "room-a", "--target", "room-b", "--out", Path(scratch, "run"), "--force"
            measure("adapt", *task, "--steps", 20, "--batch-size", 32, *options)
