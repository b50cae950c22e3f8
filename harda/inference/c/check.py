"""Building exported C with this machine's compiler, and running it beside Python."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from harda.data.windows import Windows
from harda.errors import HardaError
from harda.model.decoding import Decoder
from harda.model.ensemble import Model

_WINDOWS, _STREAMED = 64, 8


def find_compiler(scratch: Path) -> str | None:
    """One that builds a program with math.h. Not $CC, which in firmware work often builds for another processor."""
    (scratch / "trial.c").write_text("#include <math.h>\n#include <stdio.h>\nint main(void) { return 0; }\n")
    for compiler in filter(None, map(shutil.which, ("cc", "gcc", "clang"))):
        if not subprocess.run([compiler, "trial.c", "-lm"], cwd=scratch, capture_output=True, check=False).returncode:
            return compiler
    return None


class Program:
    """The C of one model, built in the folder `scratch`. `files` are by name, and include check.c."""

    def __init__(self, compiler: str, scratch: Path, files: Mapping[str, str], flags: Sequence[str] = ()) -> None:
        self.scratch = scratch
        for name, text in files.items():
            (scratch / name).write_bytes(text.encode())
        self._call([compiler, "-std=c99", "-O2", *flags, "model.c", "check.c", "-o", "check", "-lm"])

    def run(
        self, mode: Literal["windows", "stream", "smooth", "events"], values: np.ndarray, columns: int
    ) -> np.ndarray:
        """From (windows, channels, time), or else (samples, channels), to (windows, classes) or (events, 4)."""
        values.astype(np.float32).tofile(self.scratch / "in")
        self._call([str(self.scratch.resolve() / "check"), mode, "in", "out"])
        return np.fromfile(self.scratch / "out", np.float32).reshape(-1, columns)

    def _call(self, command: list[str]) -> None:
        done = subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line] or [f"status {done.returncode}"]
            raise HardaError(f"The C failed its check ({errors[0]}), so it was not written.")


def difference(program: Program, model: Model) -> float:
    """The largest between the C's probabilities and Python's: for single windows, and from the stream."""
    info = model.info
    examples, classes = info.profile.examples(_WINDOWS, info.spec.shape), len(info.classes)
    pairs = [(program.run("windows", examples, classes), model.outputs(examples).probabilities)]
    samples = np.hstack(list(examples[:_STREAMED])).T
    starts = np.arange(0, len(samples) - info.spec.samples + 1, info.spec.usual_stride)
    decoder = Decoder(model, smooth=info.transitions is not None)
    expected = decoder.decode_next(model.outputs(Windows(samples, starts, info.spec.shape)), None)[0].probabilities
    pairs.append((program.run("smooth" if decoder.smoother else "stream", samples, classes), expected))
    return float(np.max([np.abs(ours - theirs).max() if ours.shape == theirs.shape else 1 for ours, theirs in pairs]))
