"""Stop each command that writes with SIGINT and SIGKILL, and check that its old output or its whole new one is left.

python benchmarks/interruptions.py [COMMAND ...] [--moments 100] [--stride 1] [--reruns 10]

Each signal comes just before each change that the command makes to a file, and at 100 random moments: a tenth of them
anywhere in its run, and the others soon after some change. On some of what is left the command runs again, and must
succeed and leave nothing else behind. The input is tiny and simulated. To save the time up to each moment, the command
runs once, and is forked on its way: each fork goes on with a copy of the files so far, until its signal comes.
The server is started anew each time, and must keep every label that it has acknowledged. This needs Linux.
"""

import argparse
import itertools
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NamedTuple, get_args
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

from harda import Dataset, HardaError, load
from harda.cli import main
from harda.configs.schema import TrainSettings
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
    "demo": "demo --out out --force",
    "serve": "serve run0 --port 0 --state out",
}
OUT, OLD, TEMPORARY, LEFT = map(Path, ("out", "old", "temporary", "left"))
SIGNALS = (signal.SIGINT, signal.SIGKILL)
_SOON_SECONDS = 0.01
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


def forked(work: Callable[[], object]) -> int:
    """The number of a process that does this work, and fails if that gives anything."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # or the fork could fall into its parent's code
    if not (child := os.fork()):
        status: object = 1
        try:
            tempfile.tempdir = str(TEMPORARY.absolute())
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            status = work()
        finally:
            os._exit(1 if status else 0)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    return child


def succeeds(work: Callable[[], object]) -> bool:
    return os.waitpid(forked(work), 0)[1] == 0


def run_watched(line: str, before_change: Callable[[int], None]) -> object:
    """As `run_here`, with a call at the start, which is number 0, and before each change to a file of the output."""
    numbers, out, is_busy = itertools.count(), os.path.realpath(OUT), False

    def hook(event: str, arguments: tuple) -> None:
        nonlocal is_busy
        is_change = event in _CHANGES and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_change and not is_busy and os.path.realpath(str(arguments[0])).startswith(out):
            is_busy = True
            try:
                before_change(next(numbers))
            finally:
                is_busy = False

    before_change(next(numbers))
    sys.addaudithook(hook)
    return run_here(line)


def can_fork() -> bool:
    """A fork has no other thread, and would write to its parent's open files."""
    opened = (path.resolve() for path in Path("/proc/self/fd").iterdir())
    is_writing = any(path.is_relative_to(OUT.resolve()) and path.name != folder.LOCK for path in opened)
    return threading.active_count() == 1 and not is_writing


class Trial(NamedTuple):
    stop: int  # the signal
    change: int  # the number of the change before which it comes, or from which its delay counts
    delay_seconds: float | None
    fork: int  # the last change up to that one before which the command can be forked


def planned(line: str, moments: int, stride: int) -> list[Trial]:
    """By one whole run, which leaves the new output."""

    def note(_: int) -> None:
        print(time.monotonic(), int(can_fork()), file=log, flush=True)

    with Path("changes.txt").open("w") as log:
        assert succeeds(partial(run_watched, line, note))
    end, (times, are_free) = time.monotonic(), np.loadtxt("changes.txt").T
    forks = np.maximum.accumulate(np.arange(len(times)) * are_free).astype(int)
    rng, trials = np.random.default_rng(0), []
    for stop in SIGNALS:
        trials += [Trial(stop, change, None, forks[change]) for change in range(1, len(times), stride)]
        for moment in rng.uniform(times[0], end, moments // 10):
            change = int(np.searchsorted(times, moment)) - 1
            trials.append(Trial(stop, change, moment - times[change], forks[change]))
        for change in rng.integers(1, len(times), moments - moments // 10).tolist():
            trials.append(Trial(stop, change, rng.uniform(0, _SOON_SECONDS), forks[change]))
    return trials


def run_trials(line: str, trials: list[Trial]) -> object:
    """What each leaves of the output goes into LEFT, under its number."""
    own: Trial | None = None
    waits, reached = 0, 0  # the ends of a pipe, which is closed when a fork has come to its change

    def fork_for(number: int, trial: Trial) -> bool:
        """Returns at once, and with True, in the fork."""
        nonlocal waits, reached
        for path in (OUT, TEMPORARY):
            shutil.copytree(path.rename(f"{path}-aside"), path)
        waits, reached = os.pipe()
        if not (child := os.fork()):
            return True
        os.close(reached)
        os.read(waits, 1)
        os.close(waits)
        if trial.delay_seconds is not None:
            time.sleep(trial.delay_seconds)
            os.kill(child, trial.stop)
        os.waitpid(child, 0)
        OUT.rename(LEFT / str(number))
        shutil.rmtree(TEMPORARY)
        for path in (OUT, TEMPORARY):
            Path(f"{path}-aside").rename(path)
        return False

    def before_change(change: int) -> None:
        nonlocal own
        own = own or next((each for n, each in enumerate(trials) if each.fork == change and fork_for(n, each)), None)
        if own and own.change == change:
            os.close(reached)
            if own.delay_seconds is None:
                os.kill(os.getpid(), own.stop)

    return run_watched(line, before_change)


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


def check(name: str, moments: int, stride: int, reruns: int) -> Counter[str]:
    """How often each outcome came; faults are in capitals. `stride` thins the changes to files that are tried."""
    line = COMMANDS[name].format(n=1)
    must_run(COMMANDS["train" if name == "demo" else name].format(n=0))  # here, so that the forks find it imported
    old = outputs()
    shutil.copytree(OUT, OLD)
    trials = planned(line, moments, stride)
    expected, files = Expected(old, outputs()), contents().keys()
    assert expected.old != expected.new
    restore()
    LEFT.mkdir()
    assert succeeds(partial(run_trials, line, trials)) and expected.verdict() == "new"

    outcomes, again = Counter[str](), np.random.default_rng(0).permutation(len(trials))[:reruns]
    for number in range(len(trials)):
        shutil.rmtree(OUT)
        (LEFT / str(number)).rename(OUT)
        if is_being_replaced(OUT):
            outcomes["finished by the next command"] += 1
            folder.complete(OUT)
        outcomes[expected.verdict()] += 1
        if number in again:
            is_new = succeeds(partial(run_here, line)) and expected.verdict() == "new"
            outcomes["clean second runs" if is_new and contents().keys() == files else "NO CLEAN SECOND RUN"] += 1
    return outcomes


def label_until_stopped(stop: int, delay_seconds: float) -> int:
    """Start a server, and label one window after another. The signal comes so long after the first is acknowledged."""
    waits, says = os.pipe()

    def serve() -> None:
        sys.argv, sys.stdout = ["harda", *COMMANDS["serve"].split()], os.fdopen(says, "w")
        main()

    server = forked(serve)
    os.close(says)
    with os.fdopen(waits) as said:
        client = HTTPConnection("127.0.0.1", int(said.readline().strip(" /\n").rpartition(":")[2]))

        def post(what: str, message: dict) -> dict:
            client.request("POST", f"/wearers/anna/{what}", json.dumps(message))
            return json.load(client.getresponse())

        samples = pd.read_csv("set/b/walk.csv").to_dict("list")
        timer, acknowledged = threading.Timer(delay_seconds, os.kill, (server, stop)), 0
        with suppress(OSError, HTTPException):
            for row in post("samples", samples)["predictions"]:
                middle = (row["start"] + row["end"]) / 2
                acknowledged += post("labels", {"start": middle - 0.1, "end": middle + 0.1, "label": "walk"})["windows"]
                if acknowledged == 1:
                    timer.start()
        timer.join()
        client.close()
        os.waitpid(server, 0)
    return acknowledged


def check_server(moments: int) -> Counter[str]:
    """Each server goes on from what the one before it left."""
    import harda.serve.server  # noqa: F401 (so that the forks find it imported)

    model, rng, outcomes, kept = load("run0"), np.random.default_rng(0), Counter[str](), 0
    for stop in SIGNALS * moments:
        due, stream = kept + label_until_stopped(stop, rng.uniform(0, 3 * _SOON_SECONDS)), model.stream(adapt=True)
        stream.restore((OUT / "anna.wearer").read_bytes())
        kept = stream.current.info.given_labels
        outcomes["kept every label" if kept >= due else "LOST A LABEL"] += 1
    return outcomes


def check_all(names: list[str], moments: int, stride: int = 1, reruns: int = 10) -> bool:
    torch.set_num_threads(1)  # a fork cannot use its parent's threads
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tiny_demo = patch("harda.workflows.demo.TrainSettings", partial(TrainSettings, steps=2, members=1))
    is_sound = True
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), tiny_demo, patch.dict(os.environ, HARDA_TOKEN=""):
        TEMPORARY.mkdir()
        write_inputs()
        for line in (*SETUP, *(SHRUNK if any(name.startswith("export") for name in names) else ())):
            must_run(line)
        for name in names:
            for path in (OUT, OLD, LEFT):
                shutil.rmtree(path, ignore_errors=True)
            before = sum(os.times()[:4])
            outcomes = check_server(moments) if name == "serve" else check(name, moments, stride, reruns)
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            print(f"{name}: {counts} ({sum(os.times()[:4]) - before:.0f} s of CPU)", flush=True)
            is_sound = is_sound and not any(outcome.isupper() for outcome in outcomes)
    return is_sound


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(COMMANDS), help=", ".join(COMMANDS))
    parser.add_argument("--moments", type=int, default=100, help="random moments for each signal")
    parser.add_argument("--stride", type=int, default=1, help="try only every nth change to a file")
    parser.add_argument("--reruns", type=int, default=10, help="how often the command runs again after a signal")
    sys.exit(not check_all(**vars(parser.parse_args())))
