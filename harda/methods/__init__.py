"""A file a method: batches in, named loss terms out. No optimiser, device or file appears in here."""

from harda.methods.base import Batch, Method
from harda.registry import find

__all__ = ["METHODS", "Batch", "Method", "find_method"]

METHODS = {
    "iimt": "harda.methods.iimt:IIMT",
    "source-only": "harda.methods.source_only:SourceOnly",
    "target-stats": "harda.methods.source_only:TargetStats",
    "dann": "harda.methods.dann:DANN",
    "vada": "harda.methods.vada:VADA",
    "dirt-t": "harda.methods.dirt_t:DIRTT",
}


def find_method(name: str) -> type[Method]:
    return find("method", name, METHODS)
