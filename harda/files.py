"""Writing files so that they appear whole or not at all, and never over another unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harda.errors import HardaError


def refuse_existing(path: Path, force: bool) -> None:
    if path.is_dir():
        raise HardaError(f"{path} is a folder. Name a file with --out.")
    if path.exists() and not force:
        raise HardaError(f"{path} already exists. Pass --force to replace it, or choose another --out.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with whole_file(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
