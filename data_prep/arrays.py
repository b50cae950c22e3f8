"""A user's ready-made windows, from an npz file.

- `x` has the windows, (windows, channels, time), with no NaN or infinite value.
- `y` has each window's class, as a name or an integer. "" or -1 means that it has no label.
- `domain` names each window's domain.
- `split` may say `train` or `test` for each. Without it, three in ten blocks of each domain are test data, in the
  file's order, less the windows that share samples with a neighbouring train window.
- `rate` in Hz, `channels` such as `acc_x`, and `modality`, which is `imu` or `csi`, are optional. The default recipe
  does better with them.

An array may have 16 GiB, and must fit in memory. The file may have 10,000 domains and 10,000 channels.
"""

import math
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from harda.configs import check
from harda.configs.schema import DatasetPreset
from harda.data.recording import UNLABELLED, Part, Recording, natural_order
from harda.data.splits import split_windows
from harda.data.store import check_class_count
from harda.data.validation import check_windows
from harda.data.windows import WindowSpec
from harda.data.writing import Prepared
from harda.errors import HardaError

REQUIRED = ("x", "y", "domain")
OPTIONAL = ("split", "rate", "channels", "modality")
MOST_BYTES = 16 * 2**30  # of one array
MOST_DOMAINS, MOST_CHANNELS = 10_000, 10_000


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Name the file: harda prepare arrays FILE.npz")
    arrays = _load(path)
    channels = tuple(_text(arrays["channels"]).ravel().tolist()) if "channels" in arrays else None
    x = np.asarray(check_windows(arrays["x"], f"{path}: x", channels=channels))
    if x.shape[1] > MOST_CHANNELS:
        raise HardaError(f"{path}: x has {x.shape[1]:,} channels, over the limit of {MOST_CHANNELS:,}. Keep fewer.")
    for key in ("y", "domain", "split"):
        if key in arrays and arrays[key].shape not in ((len(x),), (len(x), 1)):
            raise HardaError(
                f"{path}: {key} has shape {arrays[key].shape}. Give one value for each of {len(x)} windows."
            )
    facts = {
        "shape": x.shape[1:],
        "channels": channels,
        "rate_hz": arrays.get("rate", np.array(None)).squeeze().tolist(),
    }
    if "modality" in arrays:
        facts["modality"] = np.strings.lower(_text(arrays["modality"])).squeeze().tolist()
    spec = check(WindowSpec, facts, path)

    names, domains = _text(arrays["y"]).ravel(), _text(arrays["domain"]).ravel()
    if "" in domains:
        raise HardaError(f"{path}: window {np.argmax(domains == '')} has no domain. Name one for every window.")
    classes = sorted(set(names.tolist()) - {"", "-1"}, key=natural_order)
    check_class_count(len(classes), f"{path}: y")
    rows_of = dict(sorted(pd.Series(domains).groupby(domains).indices.items()))
    if len(rows_of) > MOST_DOMAINS:
        raise HardaError(
            f"{path} has {len(rows_of):,} domains, over the limit of {MOST_DOMAINS:,}. "
            "A domain is a person, a device or a room, with many windows."
        )
    codes = {name: code for code, name in enumerate(classes)}
    labels = np.array([codes.get(name, UNLABELLED) for name in names])
    prepared = Prepared(DatasetPreset(modality=spec.modality))
    splits = _splits(path, arrays, x, rows_of, prepared.notes)

    def parts() -> Iterator[Part]:
        for domain, own in rows_of.items():
            for split in ("train", "test"):
                if len(rows := own[splits[own] == split]):
                    name = f"{domain}-{split}"
                    recording = Recording.from_windows(
                        name, x[rows], labels[rows], classes, channels, None, spec.rate_hz
                    )
                    yield Part(recording, str(domain), split)

    prepared.parts = parts()
    return prepared


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
            wanted = {key.lower(): entry for key, entry in entries.items() if key.lower() in REQUIRED + OPTIONAL}
            if missing := [key for key in REQUIRED if key not in wanted]:
                found = ", ".join(list(entries)[:20]) or "nothing"
                raise HardaError(f"{path} lacks {', '.join(missing)}. It needs x, y and domain, and has {found}.")
            return {key: _array(path, key, archive, entry) for key, entry in wanted.items()}
    except HardaError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, SyntaxError, TokenError) as error:
        raise HardaError(
            f"{path} is cut off, damaged or no npz file ({str(error)[:100]}). Write it with numpy.savez."
        ) from error


def _array(path: Path, key: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    """numpy would reserve whatever the header claims, so that is checked first."""
    with archive.open(entry) as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        size = math.prod(shape) * max(dtype.itemsize, 1)
        if dtype.hasobject:
            raise HardaError(
                f"{path} holds Python objects, which are not safe to load. Save text with array.astype(str)."
            )
        if size > entry.file_size:
            raise ValueError(f"{key} claims the shape {shape}, but has only {entry.file_size:,} bytes")
        if size > MOST_BYTES:
            raise HardaError(f"{path}: {key} is over the limit of {MOST_BYTES >> 30} GiB an array. Keep fewer windows.")
        file.seek(0)
        try:
            return npy.read_array(file, allow_pickle=False)
        except MemoryError as error:
            raise HardaError(
                f"{path}: {key} needs {size / 2**30:.1f} GiB, and there is not that much memory. Keep fewer windows."
            ) from error


def _text(values: np.ndarray) -> np.ndarray:
    """Names as trimmed strings, where 2.0 is "2" and NaN is ""."""
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), "", np.strings.mod("%.15g", values))
    return np.strings.strip(
        np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values.astype(str)
    )


def _splits(
    path: Path, arrays: dict[str, np.ndarray], x: np.ndarray, rows_of: dict[str, np.ndarray], notes: list[str]
) -> np.ndarray:
    if "split" in arrays:
        splits = np.strings.lower(_text(arrays["split"]).ravel())
        if unknown := sorted(set(splits.tolist()) - {"train", "test"}):
            raise HardaError(f"{path}: split has the value {unknown[0]!r}. Use only 'train' and 'test'.")
        return splits
    splits = np.empty(len(x), "U5")
    for rows in rows_of.values():
        splits[rows] = split_windows(x[rows])
    notes.append(
        "No split was given, so three blocks in ten of each domain, in the file's order, are test data. "
        f"Left out {(splits == '').sum()} test windows that share samples with a neighbouring train window."
    )
    return splits
