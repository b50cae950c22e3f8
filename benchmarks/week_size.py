"""Time and memory of `prepare recordings` on a simulated day and week of three axes at 100 Hz.

python benchmarks/week_size.py
"""

import tempfile
from pathlib import Path

from measure import measure, write_motion

if __name__ == "__main__":
    for days, options in ((1, ()), (7, ()), (7, ("--rate", 100))):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "set/wearer").mkdir(parents=True)
            write_motion(Path(scratch, "set/wearer/all.csv"), days * 86_400, 100, ("acc_x", "acc_y", "acc_z"))
            print(f"{days} day(s)", *options, end=": ")
            measure("prepare", "recordings", Path(scratch, "set"), "--out", Path(scratch, "set.h5"), *options)
