"""Make an activity-recognition model work on a new person, device or room, without labels from there."""

from importlib import import_module
from typing import TYPE_CHECKING

from harda.errors import HardaError, HardaWarning

if TYPE_CHECKING:
    from harda.adapter import Adapter, load
    from harda.data.reading import read_recording
    from harda.data.reading.captures import read_packets
    from harda.data.store import Dataset
    from harda.days.summary import summarise
    from harda.workflows.benchmarking import benchmark
    from harda.workflows.demo import demo
    from harda.workflows.run import Run
    from harda.workflows.sheets import suggest
    from harda.workflows.training import adapt, evaluate, train
    from harda.workflows.wearer import calibrate, shrink

__version__ = "0.2.0"
__all__ = [
    "Adapter",
    "Dataset",
    "HardaError",
    "HardaWarning",
    "Run",
    "adapt",
    "benchmark",
    "calibrate",
    "demo",
    "evaluate",
    "load",
    "read_packets",
    "read_recording",
    "shrink",
    "suggest",
    "summarise",
    "train",
]

# Imported on first use, so that `harda --help` and `harda prepare` do not wait for torch.
_HOMES = {
    "Adapter": "harda.adapter",
    "load": "harda.adapter",
    "Dataset": "harda.data.store",
    "read_packets": "harda.data.reading.captures",
    "read_recording": "harda.data.reading",
    "Run": "harda.workflows.run",
    "benchmark": "harda.workflows.benchmarking",
    "demo": "harda.workflows.demo",
    "summarise": "harda.days.summary",
    "suggest": "harda.workflows.sheets",
    **dict.fromkeys(("adapt", "evaluate", "train"), "harda.workflows.training"),
    **dict.fromkeys(("calibrate", "shrink"), "harda.workflows.wearer"),
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'harda' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
