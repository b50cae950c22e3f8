"""The default model for worn sensors: its ONNX file's size and speed, and `harda predict` on a simulated day at 50 Hz.

python benchmarks/deployment.py
"""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
from measure import measure, write_motion

import harda

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run, file, day = (Path(scratch, name) for name in ("run", "model.onnx", "day.csv"))
        measure("demo", "--out", run)
        model = harda.load(run)
        model.export(file)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(file, options)
        window = {"windows": np.random.default_rng(0).standard_normal((1, *model.spec_.shape), np.float32)}
        seconds = np.median(timeit.repeat(lambda: session.run(None, window), number=1, repeat=2000))
        print(f"ONNX: {file.stat().st_size / 1e6:.2f} MB, {1000 * seconds:.2f} ms a window on one core")
        write_motion(day, 86_400, 50, model.spec_.channels or ())
        print(f"{86_400 / measure('predict', run, day, '--out', Path(scratch, 'day.labels.csv')):.0f} times real time")
