"""Training speed beside plain PyTorch and skada, on simulated windows. It measures no accuracy.

pip install skada skorch
python benchmarks/speed.py [deepconvlstm] [dann] [scaling]

Each rival has a process of its own, so that its peak memory is its own, and they take turns.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch
from plain import PlainIIMT

from harda import Adapter
from harda.data.windows import WindowSpec
from harda.frontends import Frontend
from harda.networks import find_backbone
from harda.networks.network import Network
from harda.training.budget import forward_operations
from harda.training.hardware import native_bfloat16
from harda.training.stages import ByMethod

WIDE, NARROW = (113, 24), (9, 128)
DANN_STEPS = 300
PRECISIONS = ("float32", "bfloat16") if native_bfloat16(torch.device("cpu")) else ("float32",)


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


def harda_step(windows: int, shape: tuple[int, int], steps: int, backbone: str, precision: str = "auto") -> float:
    """Seconds a step, by the training loop's own clock, which includes making the batches."""
    x, y = simulated(windows, shape)
    adapter = Adapter(backbone=backbone, recipe="paper", steps=steps, device="cpu", options={"precision": precision})
    return adapter.fit(x, y, X_target=x).training_["step_seconds"]


def harda_dann(precision: str) -> float:
    (x, y), began = simulated(320, NARROW), time.perf_counter()
    Adapter("dann", recipe="paper", steps=DANN_STEPS, device="cpu", options={"precision": precision}).fit(
        x, y, X_target=x
    )
    return (time.perf_counter() - began) / DANN_STEPS


def skada_dann() -> float:
    from skada.deep import DANN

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


def limit(dtype: torch.dtype) -> float:
    """The seconds that a DeepConvLSTM step's arithmetic takes at the better rate of a large product and convolution."""
    square, planes = torch.randn(2048, 2048, dtype=dtype), torch.randn(8, 256, 32, 32, dtype=dtype)
    kernels, planes = torch.randn(256, 256, 3, 3, dtype=dtype), planes.contiguous(memory_format=torch.channels_last)
    works = {partial(torch.mm, square, square): 2048**3, partial(torch.conv2d, planes, kernels): 7200 * kernels.numel()}
    rates = []
    for _ in range(3):
        for work, operations in works.items():
            began = time.perf_counter()
            work()
            rates.append(2 * operations / (time.perf_counter() - began))
    network = Network(WIDE, Frontend(WindowSpec(shape=WIDE)), find_backbone("deepconvlstm"), 6)
    return ByMethod.passes * 64 * forward_operations(network) / max(rates)


def _with_memory(rival: Callable[[], float]) -> tuple[float, float]:
    return rival(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def race(title: str, rivals: dict[str, Callable[[], float]], rounds: int = 3) -> None:
    pools = {name: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for name in rivals}
    results = [
        {name: pools[name].submit(_with_memory, rival).result() for name, rival in rivals.items()}
        for _ in range(rounds + 1)
    ]
    medians = {name: statistics.median(each[name][0] for each in results[1:]) for name in rivals}  # the first warms up
    print(f"\n| {title} | ms a step | speed against the first | peak GB |\n|---|--:|--:|--:|")
    for name, seconds in medians.items():
        first, peak = next(iter(medians.values())), results[-1][name][1]
        print(f"| {name} | {1000 * seconds:.1f} | {first / seconds:.2f} | {peak:.2f} |")
        pools[name].shutdown()


if __name__ == "__main__":
    parts = sys.argv[1:] or ["deepconvlstm", "dann", "scaling"]
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    if "deepconvlstm" in parts:
        tuned = partial(harda_step, 64, WIDE, 4, "deepconvlstm")
        rivals: dict[str, Callable[[], float]] = {"plain PyTorch": plain_iimt}
        for name in PRECISIONS:
            rivals |= {f"harda, {name}": partial(tuned, name), f"limit, {name}": partial(limit, getattr(torch, name))}
        race("IIMT, DeepConvLSTM, 113 x 24, batch 64", rivals)
    if "dann" in parts:
        own = {f"harda, {name}": partial(harda_dann, name) for name in PRECISIONS}
        race("DANN, cnn, 9 x 128, batch 32", {"skada": skada_dann, **own})
    if "scaling" in parts:
        sizes = {f"{count} windows ({count * 9 * 128 * 4 / 1e9:.2f} GB)": count for count in (30_000, 300_000)}
        race(
            "IIMT, cnn, 9 x 128",
            {name: partial(harda_step, count, NARROW, 100, "cnn") for name, count in sizes.items()},
        )
