"""A module a data set: its layout in, recordings out. Each has `read(path, **options) -> Prepared`."""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

from harda.data.store import Dataset
from harda.data.writing import write_dataset
from harda.errors import HardaError
from harda.files import HDF5_SIGNATURE, refuse_existing

READERS = {
    "opportunity": "harda.data_prep.opportunity",
    "watch": "harda.data_prep.watch",
    "adatime": "harda.data_prep.adatime",
    "wifi": "harda.data_prep.wifi",
    "hapt": "harda.data_prep.hapt",
    "motionsense": "harda.data_prep.motionsense",
    "hhar": "harda.data_prep.hhar",
    "pamap2": "harda.data_prep.pamap2",
    "images": "harda.vision.loaders",
    "recordings": "harda.data_prep.recordings",
    "arrays": "harda.data_prep.arrays",
}


def prepare(
    name: str, path: str | Path | None = None, out: str | Path | None = None, *, force: bool = False, **options: Any
) -> Dataset:
    """Make a data set of windows, as `harda prepare` does.

    Parameters
    ----------
    name : str
        "recordings", "arrays", or the name of a public set.
    path : path, optional
        A folder or an archive.
    out : path, optional
        The file to write; by default data/NAME.h5.
    force : bool
        Replace an earlier data set there.
    **options
        The options of the command, with `_` for `-`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from harda.data_prep import prepare
    >>> prepare("recordings", "recordings", out="long.h5", window="4s").counts()
    """
    if name not in READERS:
        raise HardaError(f"Unknown data set {name!r}. Choose from {', '.join(READERS)}.")
    read = import_module(READERS[name]).read
    known = inspect.signature(read).parameters
    for option in sorted(options.keys() - known.keys()) if "options" not in known else ():
        raise HardaError(f"--{option.replace('_', '-')} does not apply to `prepare {name}`. Leave it out.")
    out = Path(out or f"data/{name}.h5")
    refuse_existing(out, force, path, begins=HDF5_SIGNATURE)
    write_dataset(out, name, read(Path(path) if path else None, **options))
    return Dataset(out)
