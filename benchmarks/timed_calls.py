"""The Python calls that `timing.py` times, each in a process of its own. They need only harda's public names.

python benchmarks/timed_calls.py NAME [ARGUMENTS] prints the seconds of one step, window or call, once it is warm.
"""

import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from plain import PlainIIMT

import harda

WIDE, NARROW = (113, 24), (9, 128)
DANN_STEPS = 300
FLOAT32 = {"precision": "float32"}


def simulated(count: int, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(0).standard_normal((count, *shape), np.float32), np.arange(count) % 6


def plain_iimt(steps: int = 3) -> float:
    model, (x, y) = PlainIIMT(WIDE[0], 6), map(torch.from_numpy, simulated(64, WIDE))
    optimiser, began = torch.optim.AdamW(model.parameters()), time.perf_counter()
    for _ in range(steps):
        views = x * (1 + 0.1 * torch.randn(2, 64, WIDE[0], 1))
        optimiser.zero_grad()
        model(x, torch.eye(6)[y], views, 0.5 + torch.rand(3, 64) / 2, 0.5).backward()
        optimiser.step()
    return (time.perf_counter() - began) / steps


def iimt(steps: int = 3) -> float:
    """By the training loop's own clock, which includes making the batches."""
    x, y = simulated(64, WIDE)
    adapter = harda.Adapter(backbone="deepconvlstm", recipe="paper", steps=steps, device="cpu", options=FLOAT32)
    return adapter.fit(x, y, X_target=x).training_["step_seconds"]


def dann() -> float:
    (x, y), began = simulated(320, NARROW), time.perf_counter()
    harda.Adapter("dann", recipe="paper", steps=DANN_STEPS, device="cpu", options=FLOAT32).fit(x, y, X_target=x)
    return (time.perf_counter() - began) / DANN_STEPS


def skada_dann() -> float:
    from skada.deep import DANN

    from harda.networks import find_backbone

    (x, y), began = simulated(320, NARROW), time.perf_counter()
    network = torch.nn.Sequential(find_backbone("cnn")(NARROW), torch.nn.Linear(64, 6))
    # skada's own discriminator ends in a softmax over one output, and so gives no gradient.
    layers = torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1), torch.nn.Sigmoid(), torch.nn.Flatten(0)
    model = DANN(
        _Weighted(network),
        layer_name="layers.0",
        domain_classifier=torch.nn.Sequential(*layers),
        batch_size=32,
        max_epochs=DANN_STEPS // 10,
        train_split=None,
        optimizer=torch.optim.AdamW,
        verbose=0,
    )
    model.fit(np.concatenate([x, x]), np.r_[y, -np.ones_like(y)], sample_domain=np.repeat([1, -1], 320))
    assert sum(len(epoch["batches"]) for epoch in model.history) == DANN_STEPS
    return (time.perf_counter() - began) / DANN_STEPS


class _Weighted(torch.nn.Module):
    """skada calls a network with sample weights."""

    def __init__(self, layers: torch.nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, x: torch.Tensor, sample_weight: object = None) -> torch.Tensor:
        return self.layers(x)


def _seconds_each(work: Callable[[], object], count: int) -> float:
    return timeit.timeit(work, number=1) / count


def predict(run: str, data: str) -> float:
    windows = np.asarray(harda.Dataset(data).windows("cleo", "train"))
    return _seconds_each(partial(harda.load(run).predict_proba, windows), len(windows))


def stream(run: str, data: str) -> float:
    """For each window, with the samples of one stride in each call."""
    model = harda.load(run)
    live, windows = model.stream(), np.asarray(harda.Dataset(data).windows("cleo", "train"))
    return _seconds_each(lambda: [live.push(each[:, : model.spec_.stride].T) for each in windows], len(windows))


def onnx(file: str) -> float:
    """For one window on one core, with all outputs."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    window = {"windows": simulated(1, session.get_inputs()[0].shape[1:])[0]}
    return float(np.median(timeit.repeat(partial(session.run, None, window), number=1, repeat=1000)))


if __name__ == "__main__":
    print(min(globals()[sys.argv[1]](*sys.argv[2:]) for _ in range(3)))
