"""Finding a part, such as a method, by its registered name, or a user's own by `module:Class` or `file.py:Class`."""

import pkgutil
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harda.errors import HardaError


def name_of(choice: object, registered: Mapping[str, str]) -> str:
    """A name as it is; one of harda's classes by its registered name; and anything else by the name of its class."""
    if isinstance(choice, str):
        return choice
    own = str(getattr(choice, "__name__", type(choice).__name__))
    place = f"{choice.__module__}:{own}" if isinstance(choice, type) else None
    return next((name for name, each in registered.items() if each == place), own)


def find(kind: str, name: str, registered: Mapping[str, str]) -> Any:
    """Import what `name` stands for. This runs code, so `name` must come from the user, never from a stored model."""
    where, _, attribute = registered.get(name, name).rpartition(":")
    if not where:
        raise HardaError(f"Unknown {kind} {name!r}. Choose from {', '.join(registered)}, or give file.py:Class.")
    try:
        if where.endswith(".py"):
            beside = str(Path(where).resolve().parent)  # as for a script, so that it can import its neighbours
            sys.path[:] = [beside, *(each for each in sys.path if each != beside)]
            return runpy.run_path(where)[attribute]
        return pkgutil.resolve_name(f"{where}:{attribute}")
    except (ImportError, AttributeError, KeyError, OSError, ValueError) as error:
        raise HardaError(f"Cannot load the {kind} {name!r}: {error!r}. Give file.py:Class or module:Class.") from error
