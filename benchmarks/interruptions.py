"""Stop each command that writes with SIGINT and SIGKILL, and check that its old output or its whole new one is left.

python benchmarks/interruptions.py [COMMAND ...] [--moments 200] [--stride 1]

Each signal comes at 200 random moments of the command's run, and also just before each change that it makes to a file,
since few random moments fall among those. After every tenth of the first kind and each of the second, the command runs
again, and must succeed and leave nothing else behind. The commands are forks of this process, on tiny simulated input.
"""

import argparse
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import torch

from harda import Dataset, HardaError
from harda.cli import main
from harda.data.recording import Split
from harda.files import is_being_replaced
from harda.inference import folder

SETUP = (
    "prepare recordings set --rate 10 --out set.h5",
    "train --data set.h5 --source a --config 0.toml --out run0",
    "train --data set.h5 --source b --config 1.toml --out run1",
)
SHRUNK = tuple(f"shrink run{n} set/b --steps 2 --accept-loss --out tiny{n}" for n in (0, 1))
# {n} is 0 for the command that makes the old output, and 1 for the one that is stopped.
COMMANDS = {
    "prepare": "prepare recordings set --rate 1{n} --out out/set.h5 --force",
    "inspect": "inspect set --study out/{n}.toml",
    "train": "train --data set.h5 --source a --config {n}.toml --out out --force",
    "adapt": "adapt --data set.h5 --source a --target b --config {n}.toml --out out --force",
    "calibrate": "calibrate run{n} set/b --steps 1 --out out --force",
    "shrink": "shrink run{n} set/b --steps 2 --accept-loss --out out --force",
    "suggest": "suggest run{n} set/b --count 1{n} --out out/sheet.csv --force",
    "predict": "predict run{n} set/b --out out/labelled.csv --force",
    "summarise": "summarise run{n} set --zone +0{n}:00 --out out --force",
    "export-c": "export tiny{n} --prefix model{n} --out out/model.c --force",
    "export-onnx": "export tiny{n} --out out/model.onnx --force",
    "benchmark": "benchmark {n}.benchmark.toml --data set.h5 --out out",
}
OUT, OLD = Path("out"), Path("old")
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "open")
_WORK_IN_PROGRESS = re.compile(r"(^|/)\.|^unfinished/|^cells/")  # which is kept so that a command can go on


def write_inputs() -> None:
    rng = np.random.default_rng(0)
    for person in "ab":
        Path("set", person).mkdir(parents=True)
        for number, (activity, noise) in enumerate((("sit", 0.05), ("walk", 0.4))):
            table = pd.DataFrame(
                rng.normal([0, 0, 1], noise, (600, 3)).round(3), columns=["ax (g)", "ay (g)", "az (g)"]
            )
            table.insert(0, "time", 1_700_000_000 + 100 * number + np.arange(600) / 20)
            table.to_csv(Path("set", person, f"{activity}.csv"), index=False)
    for n in (0, 1):
        settings = 'steps = 2\nmembers = 1\nbackbone = "tiny"\n'
        Path(f"{n}.toml").write_text(f"{settings}seed = {n}\ncheckpoint_seconds = 0\n")
        Path(f"{n}.benchmark.toml").write_text(
            f"seeds = {n + 1}\npairs = ['a>b']\nmethods = ['target-stats']\n[settings]\n{settings}"
        )


def run_here(line: str) -> object:
    """Returns the exit status, or the error's message."""
    sys.argv = ["harda", *line.split()]
    with Path(os.devnull).open("w") as quiet, redirect_stdout(quiet), redirect_stderr(quiet):
        try:
            main()
        except SystemExit as end:
            return end.code
    return None


def must_run(line: str) -> None:
    if status := run_here(line):
        raise RuntimeError(f"harda {line}: {status}")


def run_to_a_change(line: str, stop: int, at_change: int) -> object:
    """As `run_here`, but the signal comes just before the nth change to a file of the output, and counts as failure."""
    changes, out = iter(range(sys.maxsize)), os.path.realpath(OUT)

    def count(event: str, arguments: tuple) -> None:
        is_change = event in _CHANGES and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and os.path.realpath(str(arguments[0])).startswith(out) and next(changes) == at_change:
            os.kill(os.getpid(), stop)

    sys.addaudithook(count)
    return run_here(line) or next(changes) > at_change


def run_in_a_fork(line: str, stop: int = 0, after_seconds: float | None = None, at_change: int | None = None) -> bool:
    """Returns whether it ran to its end and succeeded."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # or the fork could fall into its parent's code
    if not (child := os.fork()):
        status: object = 1
        try:
            tempfile.tempdir = str(Path("temporary").absolute())
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            status = run_here(line) if at_change is None else run_to_a_change(line, stop, at_change)
            if status and not stop:
                print(status, file=sys.stderr)
        finally:
            os._exit(1 if status else 0)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if after_seconds is not None:
        time.sleep(after_seconds)
        os.kill(child, stop)
    return os.waitpid(child, 0)[1] == 0


def contents() -> dict[str, bytes]:
    return {path.relative_to(OUT).as_posix(): content_of(path) for path in OUT.rglob("*") if path.is_file()}


def content_of(path: Path) -> bytes:
    """Of a data set, what it holds, since its bytes include the time of day."""
    with suppress(HardaError):
        if path.suffix == ".h5":
            dataset = Dataset(path)
            parts = [(domain, split) for domain in dataset.domains for split in get_args(Split)]
            arrays = (np.asarray(read(*part)) for part in parts for read in (dataset.windows, dataset.labels))
            return dataset.info.model_dump_json().encode() + b"".join(array.tobytes() for array in arrays)
    return path.read_bytes()


def outputs() -> dict[str, bytes]:
    return {name: content for name, content in contents().items() if not _WORK_IN_PROGRESS.search(name)}


@dataclass
class Expected:
    old: dict[str, bytes]
    new: dict[str, bytes]

    def verdict(self) -> str:
        found = outputs()
        if found == self.old:
            return "old"
        is_new = found.keys() == self.new.keys() and all(self._is_new(*each) for each in found.items())
        if not is_new:
            odd = [name for name, content in found.items() if content != self.new.get(name)]
            print(
                f"Not as in the new output: {odd}. Missing: {sorted(self.new.keys() - found.keys())}", file=sys.stderr
            )
        return "new" if is_new else "SPOILED"

    def _is_new(self, name: str, content: bytes) -> bool:
        """A page or a table that states how long the work took differs from run to run in its numbers."""
        if content == self.new[name]:
            return True
        ours, theirs = (re.sub(rb"[\d.]+(e-\d+)?", b"0", each) for each in (content, self.new[name]))
        return name.endswith((".json", ".html", ".csv")) and content != self.old.get(name) and ours == theirs


def restore() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    shutil.copytree(OLD, OUT)


def check(name: str, moments: int, stride: int = 1) -> Counter[str]:
    """How often each outcome came; faults are in capitals. `stride` thins the changes to files that are tried."""
    old_line, line = (COMMANDS[name].format(n=n) for n in (0, 1))
    for path in (OUT, OLD):
        shutil.rmtree(path, ignore_errors=True)
    must_run(old_line)  # here, so that the forks find all of it imported
    old = outputs()
    shutil.copytree(OUT, OLD)
    began = time.monotonic()
    assert run_in_a_fork(line)
    seconds, expected, files = time.monotonic() - began, Expected(old, outputs()), contents().keys()
    assert expected.old != expected.new
    outcomes = Counter[str]()

    def judge(runs_again: bool) -> None:
        if is_being_replaced(OUT):
            outcomes["finished by the next command"] += 1
            folder.complete(OUT)
        outcomes[expected.verdict()] += 1
        if runs_again and not (run_in_a_fork(line) and expected.verdict() == "new" and contents().keys() == files):
            outcomes["NO CLEAN SECOND RUN"] += 1
            print(f"{name}: left {sorted(contents().keys() ^ files)}", file=sys.stderr)

    rng = np.random.default_rng(0)
    for stop in (signal.SIGINT, signal.SIGKILL):
        for number, moment in enumerate(rng.uniform(0, 1.05 * seconds, moments)):
            restore()
            run_in_a_fork(line, stop, after_seconds=moment)
            judge(runs_again=number % 10 == 9)
        for change in range(0, sys.maxsize, stride):
            restore()
            if run_in_a_fork(line, stop, at_change=change):
                break
            judge(runs_again=True)
    return outcomes


def check_all(names: list[str], moments: int, stride: int = 1) -> bool:
    torch.set_num_threads(1)  # a fork cannot use its parent's threads
    signal.signal(signal.SIGINT, signal.default_int_handler)
    is_sound = True
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("temporary").mkdir()
        write_inputs()
        for line in (*SETUP, *(SHRUNK if any(name.startswith("export") for name in names) else ())):
            must_run(line)
        for name in names:
            before = sum(os.times()[:4])
            outcomes = check(name, moments, stride)
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            print(f"{name}: {counts} ({sum(os.times()[:4]) - before:.0f} s of CPU)", flush=True)
            is_sound = is_sound and not any(outcome.isupper() for outcome in outcomes)
    return is_sound


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(COMMANDS), help=", ".join(COMMANDS))
    parser.add_argument("--moments", type=int, default=200, help="random moments for each signal")
    parser.add_argument("--stride", type=int, default=1, help="try only every nth change to a file")
    sys.exit(not check_all(**vars(parser.parse_args())))
