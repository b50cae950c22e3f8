"""Time a harda command and read its peak memory; and write long simulated recordings to time it on."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np


def measure(*arguments: object) -> float:
    began = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "harda", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"harda {arguments[0]} failed.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds, busy = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    print(
        f"harda {arguments[0]}: {seconds:.1f} s ({busy:.1f} s of CPU), peak memory {peak_bytes / 1e9:.2f} GB",
        flush=True,
    )
    return seconds


def write_motion(path: Path, seconds: int, rate_hz: int, channels: Sequence[str]) -> None:
    """One second of noise over and over, with times in seconds since 1970."""
    values = np.random.default_rng(0).normal(0.3, 0.3, (rate_hz, len(channels)))
    second = "".join(
        f"@.{1000 * row // rate_hz:03},{','.join(f'{x:.4f}' for x in values[row])}\n" for row in range(rate_hz)
    )
    with path.open("w") as file:
        file.write(f"time,{','.join(channels)}\n")
        file.writelines(second.replace("@", str(1_700_000_000 + count)) for count in range(seconds))
