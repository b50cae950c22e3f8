"""The demo's model and its student: their ONNX files' size and speed; and `harda predict` on a simulated day at 50 Hz.

python benchmarks/deployment.py
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from measure import measure, write_motion

import harda


def milliseconds(files: list[Path], shape: tuple[int, ...]) -> np.ndarray:
    """For one window on one core, with all outputs: the median for each file, over turns."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    window = {"windows": np.random.default_rng(0).standard_normal((1, *shape), np.float32)}
    calls = [partial(onnxruntime.InferenceSession(file, options).run, None, window) for file in files]
    turns = [[timeit.repeat(call, number=1, repeat=200) for call in calls] for _ in range(10)]
    return 1000 * np.median(turns, axis=(0, 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run, small, data, day = (Path(scratch, name) for name in ("ensemble", "student", "watch.h5", "day.csv"))
        measure("demo", "--out", run)
        measure("prepare", "watch", "--by", "arm", "--out", data)
        measure("shrink", run, data, "--target", "right", "--out", small)
        files, spec = [each.with_suffix(".onnx") for each in (run, small)], harda.load(run).spec_
        for file in files:
            harda.load(file.with_suffix("")).export(file)
        for file, time in zip(files, milliseconds(files, spec.shape), strict=True):
            print(f"ONNX of the {file.stem}: {file.stat().st_size / 1e3:.0f} kB, {time:.3f} ms a window on one core")
        write_motion(day, 86_400, 50, spec.channels or ())
        print(f"{86_400 / measure('predict', run, day, '--out', Path(scratch, 'day.labels.csv')):.0f} times real time")
