"""Finding a method or a backbone by its registered name, or a user's own by `module:Class` or `file.py:Class`."""

import pkgutil
import runpy
from collections.abc import Mapping
from typing import Any

from harda.errors import HardaError


def find(kind: str, name: str, registered: Mapping[str, str]) -> Any:
    """Import what `name` stands for. This runs code, so `name` must come from the user, never from a stored model."""
    where, _, attribute = registered.get(name, name).rpartition(":")
    if not where:
        raise HardaError(f"Unknown {kind} {name!r}. Choose from {', '.join(registered)}, or give file.py:Class.")
    try:
        if where.endswith(".py"):
            return runpy.run_path(where)[attribute]
        return pkgutil.resolve_name(f"{where}:{attribute}")
    except (ImportError, AttributeError, KeyError, OSError, ValueError) as error:
        raise HardaError(f"Cannot load the {kind} {name!r}: {error!r}. Give file.py:Class or module:Class.") from error
