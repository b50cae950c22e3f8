"""`benchmark --pairs leave-one-out`: each domain of a data set is the target of all the others."""

import re
from collections.abc import Sequence
from pathlib import Path

import h5py

from harda.configs.benchmark import DEFAULT, FOREST, Benchmark, Pair, find_benchmark
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.workflows.locate import DATA, labelled_domains

LEAVE_ONE_OUT = "leave-one-out"


def open_benchmark(name: str, data: list[Path] | None) -> tuple[Benchmark, Path, list[Path] | None]:
    """A preset or a TOML file; or else the usual rows, on the data set that `name` or `data` gives."""
    if not h5py.is_hdf5(name):
        try:
            return *find_benchmark(name), data
        except HardaError:
            if Path(name).suffix == ".toml" or Path(name).is_file():
                raise
    path = Path(name) if Path(name).is_file() else data[0] if data else DATA / f"{name}.h5"
    if not path.is_file():
        raise HardaError(f"{name} is no benchmark, and there is no data set {path}. Name one that `prepare` has made.")
    dataset = Dataset(path)
    pairs = _pairs(dataset, dataset.domains)
    return Benchmark.model_validate({"title": path.stem, "pairs": pairs, "methods": [FOREST, DEFAULT]}), path, [path]


def leaving_one_out(benchmark: Benchmark, datasets: Sequence[Dataset]) -> Benchmark:
    """Among the domains that are named like those of its pairs: a table of watch1>watch2 gains watch3, not phone1."""
    if len({dataset.path for dataset in datasets}) > 1:
        raise HardaError(f"{LEAVE_ONE_OUT} takes one data set. Choose it with --data.")
    named = {_kind(name) for pair in benchmark.pairs for name in (*pair.source, pair.target)}
    domains = [name for name in datasets[0].domains if _kind(name) in named] or datasets[0].domains
    first = benchmark.pairs[0].settings
    common = {key: x for key, x in first.items() if all(pair.settings.get(key) == x for pair in benchmark.pairs)}
    pairs = tuple(pair.model_copy(update={"settings": common}) for pair in _pairs(datasets[0], domains))
    return benchmark.model_copy(update={"pairs": pairs, "published": ()})


def _kind(domain: str) -> str:
    return re.sub(r"\d+", "", domain)


def _pairs(dataset: Dataset, domains: Sequence[str]) -> list[Pair]:
    sources = [name for name in labelled_domains(dataset, "train") if name in domains]
    targets = [
        name for name in labelled_domains(dataset, "test") if name in domains and len(dataset.index(name, "train"))
    ]
    pairs = [
        Pair(source=others, target=target, of_all=True)
        for target in targets
        if (others := tuple(name for name in sources if name != target))
    ]
    if not pairs:
        raise HardaError(f"{LEAVE_ONE_OUT} needs two domains with labels, and {dataset.path} has fewer.")
    return pairs
