"""A student's C in the example's program on an emulated Cortex-M4: its size, its instructions and its answers.

python benchmarks/cortex_m4.py SMALL DATA.h5 DOMAIN

SMALL is a run from `harda shrink`. The domain's first test windows, end to end, stand in for the sensor. This needs
make, gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import harda

_WINDOWS = 300


def make(folder: Path, *arguments: str) -> str:
    command = ["make", "--silent", "--directory", str(folder), *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout


def sizes(folder: Path) -> tuple[int, int]:
    """The bytes of flash, and of RAM without the stack."""
    text, data, bss = map(int, make(folder, "--always-make").splitlines()[-1].split()[:3])
    return text + data, data + bss


def instructions(folder: Path, samples: np.ndarray) -> int:
    """Of the whole program. The emulator is made to translate one at a time, and to log each that it runs."""
    samples.tofile(folder / "samples.bin")
    options = subprocess.run(["qemu-system-arm", "-help"], capture_output=True, text=True, check=True).stdout
    singly = "-accel tcg,one-insn-per-tb=on" if "one-insn-per-tb" in options else "-singlestep"
    make(folder, "run", f"QEMU_FLAGS={singly} -d exec,nochain -D trace.log")
    with (folder / "trace.log").open("rb") as log:
        return sum(line.startswith(b"Trace") for line in log)


if __name__ == "__main__":
    model, windows = harda.load(sys.argv[1]), harda.Dataset(sys.argv[2]).windows(sys.argv[3], "test")
    samples, spec = np.hstack(list(windows[:_WINDOWS])).T, model.spec_
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(Path(__file__).parents[1] / "examples" / "cortex-m4", Path(scratch, "example")))
        model.export(folder / "model.c", force=True)
        flash, static = sizes(folder)
        samples.tofile(folder / "samples.bin")
        *lines, last = make(folder, "run").splitlines()
        rows, stack = np.array([line.split("\t") for line in lines]), int(last.split()[0])
        one, two = (instructions(folder, samples[: spec.samples + more]) for more in (0, spec.usual_stride))

        source = (folder / "model.c").read_text()
        (folder / "model.c").write_text(source.replace("typedef signed char weight", "typedef float weight"))
        (folder / "memory.ld").write_text(re.sub(r"32K", "256K", (folder / "memory.ld").read_text()))
        float_flash = sizes(folder)[0]

    stream = model.stream(smooth=model.info_.transitions is not None)
    expected = stream.push(samples) + stream.flush()
    difference = np.abs(rows[:, 1:].astype(float) / 1e6 - [each.probabilities for each in expected]).max()
    same = sum(ours == str(theirs.label) for ours, theirs in zip(rows[:, 0], expected, strict=True))
    print(f"{spec.shape[0]} channels of {spec.samples} samples, {len(model.classes_)} classes")
    print(f"flash: {flash} bytes, and with float32 weights {float_flash}")
    print(f"RAM: {static + stack} bytes, of which {stack} are stack")
    print(f"instructions from one window to the next: {two - one}")
    print(f"against Python's stream: {same} of {len(rows)} labels are the same, probabilities within {difference:.1e}")
