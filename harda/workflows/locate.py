"""Finding the data set and the run folder that a command means when it names none."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from harda.data.recording import Split
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.inference.folder import CHECKPOINTS, CONFIG, FILES, InUse, claimed, is_empty, locked

DATA, RUNS = Path("data"), Path("runs")
ALL = "all"  # in place of the names of domains
REMEDY = "Pass --force to replace it, or choose another --out."
Data = str | PathLike | Dataset


def path_of(data: Data) -> Path:
    return data.path if isinstance(data, Dataset) else Path(data)


def run_files(run: Path, backbone: str | None) -> list[Path]:
    """What a model is read from, and what else its run holds."""
    home = run if run.is_dir() else run.parent
    own_code = [Path(backbone.rpartition(":")[0])] if backbone and ".py:" in backbone else []
    return [*(home / name for name in FILES), *([] if run.is_dir() else [run]), *own_code]


def datasets_at_hand() -> tuple[list[Dataset], list[str]]:
    """The data sets in data/, and what is wrong with its other .h5 files."""
    datasets, faults = [], []
    for path in sorted(DATA.glob("*.h5")):
        try:
            datasets.append(Dataset(path))
        except HardaError as error:
            faults.append(str(error))
    return datasets, faults


def whole_names(text: str, data: str) -> str | list[str]:
    """Commas part the domains of an option, but a domain's own name may hold one too."""
    if "," not in text:
        return text
    known = {name for each in ([Dataset(data)] if data else datasets_at_hand()[0]) for name in each.domains}
    names, pieces = [], text.split(",")
    while pieces:
        count = next((n for n in range(len(pieces), 1, -1) if ",".join(pieces[:n]).strip() in known), 1)
        names.append(",".join(pieces[:count]).strip())
        del pieces[:count]
    return [name for name in names if name]


def find_dataset(domains: Sequence[str]) -> Dataset:
    """The one file in data/ that has these domains."""
    datasets, faults = datasets_at_hand()
    matches = [dataset for dataset in datasets if set(domains) <= set(dataset.domains)]
    wanted = " and ".join(domains)
    if len(matches) > 1:
        why = f"all have {wanted}" if domains else "are all data sets"
        raise HardaError(f"{', '.join(str(each.path) for each in matches)} {why}. Choose one with --data.")
    if matches:
        return matches[0]
    if not datasets and not faults:
        raise HardaError(f"There is no data set in {DATA}/. Make one with `harda prepare`, or pass --data FILE.h5.")
    present = [f"{dataset.path} has {', '.join(dataset.domains)}." for dataset in datasets]
    raise HardaError(f"No data set in {DATA}/ has the domains {wanted}. {' '.join(present + faults)}")


def labelled_domains(dataset: Dataset, split: Split) -> list[str]:
    return [name for name in dataset.domains if (dataset.labels(name, split) != "").any()]


def run_name(sources: Sequence[str], target: str | None) -> str:
    return re.sub(r"[^\w+-]", "_", "+".join(sources)[:80] + (f"-to-{target[:80]}" if target else ""))


@contextmanager
def run_folder(out: str | PathLike | None, name: str, force: bool, remedy: str) -> Iterator[Path]:
    """Hold the folder of a new run: `out`, or else runs/NAME, which is numbered if it is taken and not forced."""
    if out or force:
        with claimed(path := Path(out or RUNS / name), force, remedy):
            yield path
        return
    for number in itertools.count(1):
        path = RUNS / (name if number == 1 else f"{name}-{number}")
        if path.exists():
            continue
        with ExitStack() as held:
            try:
                held.enter_context(locked(path))
            except InUse:  # by a run that began at the same moment
                continue
            if is_empty(path):
                yield path
                return


def latest_run(name: str | None) -> Path:
    """The latest run of this name, or of any; an unfinished one comes before any that has ended."""
    pattern = re.compile(rf"{re.escape(name)}(-\d+)?" if name else ".*")
    for config in (f"{CHECKPOINTS}/{CONFIG}", CONFIG):
        runs = [run for run in RUNS.glob("*") if pattern.fullmatch(run.name) and (run / config).exists()]
        if runs:
            return max(((run / config).stat().st_mtime_ns, run) for run in runs)[1]
    raise HardaError(f"There is no run to resume in {RUNS / (name or '')}. Name it with --out, or leave out --resume.")
