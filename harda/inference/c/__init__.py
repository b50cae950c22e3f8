"""A tiny model as C99 and a header, for a microcontroller."""

import tempfile
from pathlib import Path

from harda.errors import HardaError
from harda.files import head, replacing_files, write_whole
from harda.inference.c.check import Program, difference, find_compiler
from harda.inference.c.source import MARK, sources
from harda.inference.folder import locked
from harda.model.ensemble import Model

TOLERANCE = 1e-3
_WAIT_SECONDS = 10  # for another export to the same folder, as in a parallel build


def export_c(path: Path, model: Model, prefix: str, force: bool) -> float | None:
    """Write `path` and its header, and return how far the C differs from the model, or None if there is no compiler."""
    header = path.with_suffix(".h")
    texts = sources(model, header.name, prefix)
    if header.exists() and not head(header).startswith(MARK.encode()):
        raise HardaError(f"{header} was not written by harda, and the header would replace it. Choose another --out.")
    if header.exists() and not force:
        raise HardaError(f"{header} already exists. Pass --force to replace it, or choose another --out.")
    found = None
    with tempfile.TemporaryDirectory() as scratch:
        if compiler := find_compiler(Path(scratch)):
            # Under a plain name, since the user's might be that of a header of the system.
            found = difference(Program(compiler, Path(scratch), sources(model, "model.h", prefix)), model)
    if found is not None and not found <= TOLERANCE:
        raise HardaError(f"The C differs from the model by {found:.2g}, so {path} was not written.")
    # The old header goes first, so that it is never compiled with the new source.
    with locked(path.parent, _WAIT_SECONDS), replacing_files(path.parent, [header.name]) as new:
        write_whole(new / path.name, texts["model.c"].encode(errors="surrogateescape"))
        write_whole(new / header.name, texts["model.h"])
    return found
