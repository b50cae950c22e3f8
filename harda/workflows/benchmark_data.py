"""Finding the data sets for a benchmark, and preparing them where they come as raw files."""

from collections.abc import Sequence
from pathlib import Path

import h5py

from harda import data_prep
from harda.configs.benchmark import Benchmark
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.benchmark import has_pair
from harda.workflows.locate import DATA, datasets_at_hand


def datasets_for(benchmark: Benchmark, paths: Sequence[Path], folder: Path) -> list[Dataset]:
    """Those that the user names, else those in data/, else the set that needs no path. `folder` takes new ones."""
    if paths:
        return [_opened(benchmark, path, folder) for path in paths]
    if found := _at_hand(benchmark):
        return found
    if not benchmark.dataset:
        raise HardaError(
            f"No data set in {DATA}/ has {benchmark.pairs[0]}. Make one with `harda prepare`, or pass --data."
        )
    return [_opened(benchmark, None, folder)]


def _opened(benchmark: Benchmark, path: Path | None, folder: Path) -> Dataset:
    """A prepared file as it is. Anything else is prepared as the benchmark says."""
    if path and (not benchmark.dataset or path.suffix == ".h5" or h5py.is_hdf5(path)):
        return Dataset(path)
    assert benchmark.dataset
    if path and benchmark.dataset == "recordings" and path.is_dir():
        inside = [each for each in path.iterdir() if not each.name.startswith((".", "__MACOSX"))]
        if len(inside) == 1 and inside[0].is_dir():  # unpacking adds such a folder, and a pair needs two domains
            return _opened(benchmark, inside[0], folder)
    prepared = folder / f"{path.resolve().stem if path else benchmark.dataset}.h5"
    return data_prep.prepare(benchmark.dataset, path, prepared, force=True, **benchmark.prepare)


def _at_hand(benchmark: Benchmark) -> list[Dataset]:
    """For each pair, the one file in data/ that has it."""
    candidates = [each for each in datasets_at_hand()[0] if benchmark.dataset in (None, each.info.name)]
    if benchmark.published:  # sets can share domain names, as AdaTime's do, so another benchmark's is no candidate
        protocols = {None, *(paper.protocol for paper in benchmark.published)}
        candidates = [each for each in candidates if each.info.protocol in protocols]
    found = []
    for pair in benchmark.pairs:
        having = [each for each in candidates if has_pair(each, pair)]
        if len(having) > 1:
            raise HardaError(f"{', '.join(str(each.path) for each in having)} all have {pair}. Choose one with --data.")
        found += having
    return found
