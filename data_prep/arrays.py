"""A user's ready-made windows, from an npz file."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harda.configs import check
from harda.configs.schema import DatasetPreset
from harda.data.recording import UNLABELLED, Part, Recording, natural_order
from harda.data.splits import split_windows
from harda.data.store import Prepared
from harda.data.validation import check_windows
from harda.data.windows import WindowSpec
from harda.errors import HardaError

REQUIRED = ("x", "y", "domain")
OPTIONAL = ("split", "rate", "channels", "modality")


def read(path: Path | None) -> Prepared:
    if path is None:
        raise HardaError("Name the file: harda prepare arrays FILE.npz")
    arrays = _load(path)
    channels = tuple(_text(arrays["channels"]).ravel().tolist()) if "channels" in arrays else None
    x = np.asarray(check_windows(arrays["x"], f"{path}: x", channels=channels))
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
    codes = {name: code for code, name in enumerate(classes)}
    labels = np.array([codes.get(name, UNLABELLED) for name in names])
    prepared = Prepared(DatasetPreset(modality=spec.modality))
    splits = _splits(path, arrays, x, domains, prepared.notes)

    def parts() -> Iterator[Part]:
        for domain in np.unique(domains).tolist():
            for split in ("train", "test"):
                if (rows := (domains == domain) & (splits == split)).any():
                    name = f"{domain}-{split}"
                    recording = Recording.from_windows(
                        name, x[rows], labels[rows], classes, channels, None, spec.rate_hz
                    )
                    yield Part(recording, domain, split)

    prepared.parts = parts()
    return prepared


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as npz:
            arrays = {key.lower(): npz[key] for key in npz if key.lower() in REQUIRED + OPTIONAL}
            found = ", ".join(npz)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise HardaError(f"{path} is cut off, or no npz file ({error}). Write it with numpy.savez.") from error
    except ValueError as error:
        raise HardaError(
            f"{path} holds Python objects, which are not safe to load. Save text with array.astype(str)."
        ) from error
    if missing := [key for key in REQUIRED if key not in arrays]:
        raise HardaError(f"{path} lacks {', '.join(missing)}. It needs x, y and domain, and has {found or 'nothing'}.")
    return arrays


def _text(values: np.ndarray) -> np.ndarray:
    """Names as trimmed strings, where 2.0 is "2" and NaN is ""."""
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), "", np.strings.mod("%.15g", values))
    return np.strings.strip(
        np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values.astype(str)
    )


def _splits(
    path: Path, arrays: dict[str, np.ndarray], x: np.ndarray, domains: np.ndarray, notes: list[str]
) -> np.ndarray:
    if "split" in arrays:
        splits = np.strings.lower(_text(arrays["split"]).ravel())
        if unknown := sorted(set(splits.tolist()) - {"train", "test"}):
            raise HardaError(f"{path}: split has the value {unknown[0]!r}. Use only 'train' and 'test'.")
        return splits
    splits = np.empty(len(x), "U5")
    for domain in np.unique(domains):
        splits[domains == domain] = split_windows(x[domains == domain])
    notes.append(
        "No split was given, so three blocks in ten of each domain, in the file's order, are test data. "
        f"Left out {(splits == '').sum()} test windows that share samples with a neighbouring train window."
    )
    return splits
