"""Writing files so that they appear whole or not at all, and never over another unasked."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from harda.errors import HardaError

if TYPE_CHECKING:
    import pandas as pd


def refuse_existing(path: Path, force: bool, source: str | Path | None = None) -> None:
    """Even `force` does not let an output replace the `source` that it is made from."""
    if source and path.resolve() == Path(source).resolve():
        raise HardaError(f"{path} is the input as well. Choose another --out.")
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


def spreadsheet_text(table: "pd.DataFrame") -> str:
    """CSV in which a name such as =A1 is not taken for a formula."""

    def as_text(cell: object) -> object:
        return re.sub(r"^(?=\s*[=+\-@])", "'", cell) if isinstance(cell, str) else cell

    names = table.select_dtypes(exclude=["number", "bool"])
    return table.assign(**{column: names[column].map(as_text) for column in names}).to_csv(
        index=False, lineterminator="\n"
    )
