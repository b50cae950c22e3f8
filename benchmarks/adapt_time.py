"""The time of the whole of `harda adapt`, for two installations of harda in turn.

python benchmarks/adapt_time.py OLD/bin/harda NEW/bin/harda --data data/adatime.h5 --source subject2 --target subject11
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

_ROUNDS = 3


def seconds(command: str, arguments: list[str]) -> tuple[float, float]:
    """On the clock, and of the CPU."""
    with tempfile.TemporaryDirectory() as run:
        began = time.monotonic()
        process = subprocess.Popen(
            [command, "adapt", *arguments, "--out", run], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} adapt failed.")
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    times = np.array([[seconds(command, sys.argv[3:]) for command in sys.argv[1:3]] for _ in range(_ROUNDS)])
    for kind, (old, new) in zip(("clock", "CPU"), times.T, strict=True):
        ratios = new / old
        print(f"{kind}: medians of {np.median(old):.1f} s and {np.median(new):.1f} s", end="; ")
        print(f"the median ratio is {np.median(ratios):.2f}, from {ratios.min():.2f} to {ratios.max():.2f}")
