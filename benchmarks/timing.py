"""The time and peak memory of every command and Python entry, beside those of another installation of harda.

python benchmarks/timing.py [CASE ...] [--against OLD/bin/python] [--size small,large] [--runs 3] [--scratch FOLDER]

With no case it runs all but `opportunity-default`. A case also runs those whose results it needs. Simulated inputs
have two sizes, of which the large one is ten times the small one; for OPPORTUNITY, WiFi and a week it is the full size.
The cases on real data need HARDA_TEST_DATA, and `dann` needs `pip install skada skorch`. Inputs in --scratch are kept.
The installations take turns, and each row is of the run with the median time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from string import Formatter

SIZES = {"small": 0.1, "large": 1.0}
WEEK_SECONDS, CWA_HZ = 7 * 86_400, 100.4
ADAPT = "harda adapt --config {float32} --out {out} --data"

# In a command, {out} is its result, and any other name is a simulated input or the result of another case.
CASES = {
    "start": "harda --help",
    "import": "-c __import__('harda').Adapter",
    "prepare-csv": "harda prepare recordings {csv} --out {out}.h5",
    "prepare-parquet": "harda prepare recordings {parquet} --out {out}.h5",
    "prepare-cwa": "harda prepare recordings {cwa} --out {out}.h5",
    "prepare-labelled": "harda prepare recordings {wearers} --out {out}.h5",
    "prepare-opportunity": "harda prepare opportunity {opportunity} --out {out}.h5",
    "prepare-wifi": "harda prepare wifi {wifi} --out {out}.h5",
    "prepare-watch": "harda prepare watch --by arm --out {out}.h5",
    "prepare-adatime": "harda prepare adatime {real}/adatime-har.zip --out {out}.h5",
    "prepare-arrays": "harda prepare arrays {real}/wifi-two-rooms.npz --out {out}.h5",
    "prepare-hapt": "harda prepare hapt {real}/hapt.zip --out {out}.h5",
    "prepare-motionsense": "harda prepare motionsense {real}/motionsense.zip --out {out}.h5",
    "prepare-images": "harda prepare images {real}/digits.zip --out {out}.h5",
    "inspect-capture": "harda inspect {real}/csi-captures/csikit_example.dat",
    "train": "harda train --config {float32} --data {prepare-labelled}.h5 --source anna,ben --folds 0 --out {out}",
    "adapt": ADAPT + " {prepare-labelled}.h5 --source anna --target cleo",
    "evaluate": "harda evaluate {adapt} --data {prepare-labelled}.h5 --target ben",
    "calibrate": "harda calibrate {train} {wearers}/cleo --out {out}",
    "suggest": "harda suggest {train} {wearers}/cleo --out {out}.csv",
    "shrink": "harda shrink {adapt} {wearers}/cleo --out {out}",
    "predict": "harda predict {adapt} {day} --out {out}.csv",
    "summarise": "harda summarise {adapt} {cwa}/wearer/all.cwa --zone Europe/Berlin --out {out}",
    "python-predict": "call predict {adapt} {prepare-labelled}.h5",
    "stream": "call stream {adapt} {prepare-labelled}.h5",
    "demo": ADAPT + " {prepare-watch}.h5 --source left --target right",
    "export": "harda export {demo} --out {out}.onnx",
    "onnx": "call onnx {export}.onnx",
    "har-pair": ADAPT + " {prepare-adatime}.h5 --source subject2 --target subject11",
    "wifi-pair": ADAPT + " {prepare-arrays}.h5 --source room1 --target room2",
    "wifi-20-steps": ADAPT + " {prepare-wifi}.h5 --source room-a --target room-b --steps 20 --batch-size 32",
    "opportunity-6-steps": ADAPT + " {prepare-opportunity}.h5 --source subject1 --target subject2 --steps 6",
    "opportunity-default": ADAPT + " {prepare-opportunity}.h5 --source subject1 --target subject2",
    "iimt": "call iimt",
    "dann": "call dann",
}
RIVALS = {"iimt": ("plain PyTorch", "call plain_iimt"), "dann": ("skada", "call skada_dann")}
SIMULATED = ("csv", "parquet", "cwa", "wearers", "day", "opportunity", "wifi")


def simulate(name: str, path: Path, share: float) -> None:
    import simulated

    week = int(share * WEEK_SECONDS)
    samples = int(week * CWA_HZ) // simulated.SAMPLES_A_SECTOR * simulated.SAMPLES_A_SECTOR
    writers: dict[str, Callable[[Path], None]] = {
        "csv": lambda file: simulated.write_motion(file, week, 100, 3),
        "parquet": lambda file: simulated.write_parquet(file, week),
        "cwa": lambda file: simulated.write_cwa(file, samples, CWA_HZ, simulated.worn),
        "wearers": lambda folder: simulated.write_wearers(folder, int(share * 6000)),
        "day": lambda file: simulated.write_motion(file, int(share * 86_400), 50, 6),
        "opportunity": lambda folder: simulated.write_opportunity(folder, share),
        "wifi": lambda folder: simulated.write_wifi(folder, share),
    }
    if name in ("csv", "parquet", "cwa"):
        path = path / "wearer" / f"all.{name}"
    path.parent.mkdir(parents=True, exist_ok=True)
    writers[name](path)


def names_in(command: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(command) if name]


def with_needs(cases: Sequence[str]) -> Iterator[str]:
    for case in cases:
        yield from with_needs([name for name in names_in(CASES[case]) if name in CASES])
        yield case


def inputs_of(case: str) -> set[str]:
    return {name for each in with_needs([case]) for name in names_in(CASES[each])}


@dataclass(frozen=True)
class Timing:
    seconds: float  # on the clock; for a call, of one step or window
    cpu_seconds: float | None
    peak_gb: float
    score: str


def timed(python: str, command: str, places: dict[str, Path]) -> Timing | None:
    """None if it fails, as a command does that an old harda lacks."""
    first, *words = (word.format_map(places) for word in command.split())
    program = {"harda": ["-m", "harda"], "call": [str(Path(__file__).resolve().with_name("timed_calls.py"))]}
    log, metrics = places["out"].with_suffix(".log"), places["out"] / "metrics.json"
    with log.open("w") as file:
        began = time.monotonic()
        arguments = [python, *program.get(first, [first]), *words]
        _, status, usage = os.wait4(subprocess.Popen(arguments, stdout=file, stderr=file, cwd=log.parent).pid, 0)
    seconds, peak_gb = time.monotonic() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    if status:
        print(f"{log.stem} failed with {python}:", *log.read_text().splitlines()[-3:], file=sys.stderr)
        return None
    if first == "call":
        return Timing(float(log.read_text().split()[-1]), None, peak_gb, "")
    facts = json.loads(metrics.read_text()) if metrics.exists() else {}
    score = f"{facts['scores']['adapted']['weighted_f1']:.3f}" if "scores" in facts else ""
    return Timing(seconds, usage.ru_utime + usage.ru_stime, peak_gb, score)


def row(labels: Sequence[str], own: Timing | None, ours: Timing | None) -> str:
    cells = ["failed", "", "", "", "", ""]
    if own:
        cells[0] = f"{own.seconds:.1f} s" if own.cpu_seconds else f"{1000 * own.seconds:.4g} ms"
        cells[1:4] = f"{own.cpu_seconds:.1f}" if own.cpu_seconds else "", f"{own.peak_gb:.2f}", own.score
    if own and ours and own is not ours:
        cells[4] = f"{ours.seconds / own.seconds:.2f}"
        cells[5] = f"{ours.cpu_seconds / own.cpu_seconds:.2f}" if own.cpu_seconds and ours.cpu_seconds else ""
    return f"| {' | '.join([*labels, *cells])} |"


def median(timings: Sequence[Timing | None]) -> Timing | None:
    """None if any run failed."""
    finished = sorted(filter(None, timings), key=lambda timing: timing.seconds)
    return finished[len(finished) // 2] if len(finished) == len(timings) else None


def run_case(case: str, size: str, pythons: dict[str, str], scratch: Path, repeats: int) -> None:
    places = {"float32": scratch / "float32.toml", "real": Path(os.environ.get("HARDA_TEST_DATA", "")).resolve()}
    for name in set(names_in(CASES[case])) & set(SIMULATED):
        places[name] = scratch / "inputs" / size / name
        if not places[name].exists():
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory is never below its parent's
                pool.submit(simulate, name, places[name], SIZES[size]).result()
    runs = [(label, python, CASES[case]) for label, python in pythons.items()]
    runs += [(RIVALS[case][0], sys.executable, RIVALS[case][1])] if case in RIVALS else []
    timings = defaultdict(list)
    for label, python, command in repeats * runs:
        (folder := scratch / "results" / label).mkdir(parents=True, exist_ok=True)
        shutil.rmtree(folder / case, ignore_errors=True)
        for earlier in folder.glob(f"{case}.*"):
            earlier.unlink()
        results = {name: folder / name for name in CASES}
        timings[label].append(timed(python, command, places | results | {"out": results[case]}))
    shown_size = size if inputs_of(case) & set(SIMULATED) else ""
    for label, own in timings.items():
        print(row([case, shown_size, label], median(own), median(timings["this"])), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--against", help="the Python of another installation")
    parser.add_argument("--size", default="small,large")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scratch", type=Path)
    options = parser.parse_args()
    if unknown := (set(options.cases) - CASES.keys()) | (set(options.size.split(",")) - SIZES.keys()):
        parser.error(f"there is no case or size {', '.join(unknown)}")
    pythons = {"this": sys.executable} | ({"other": str(Path(options.against).absolute())} if options.against else {})
    cases = list(dict.fromkeys(with_needs(options.cases or [case for case in CASES if case != "opportunity-default"])))
    if "HARDA_TEST_DATA" not in os.environ:
        cases = [case for case in cases if "real" not in inputs_of(case)]

    print("| case | size | of | time | CPU s | peak GB | weighted F1 | this against it | by CPU |")
    print("|---|---|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary:
        (scratch := (options.scratch or Path(temporary)).resolve()).mkdir(parents=True, exist_ok=True)
        (scratch / "float32.toml").write_text('precision = "float32"\n')
        for size in options.size.split(","):
            shutil.rmtree(scratch / "results", ignore_errors=True)
            for case in cases:
                run_case(case, size, pythons, scratch, options.runs)
            cases = [case for case in cases if inputs_of(case) & set(SIMULATED)]  # the others have one size


if __name__ == "__main__":
    main()
