"""Checks on arrays of windows that come from the user."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from harda.configs.schema import split_commas
from harda.data.windows import WindowArray, Windows
from harda.errors import HardaError

_FEWEST_PLAUSIBLE_SAMPLES = 16


def check_windows(
    windows: Any,
    name: str,
    shape: tuple[int, ...] | None = None,
    channels: Sequence[str] | None = None,
    images: bool = False,
    optional: Sequence[Sequence[int]] = (),
) -> WindowArray:
    """Finite float32 windows, of the given `shape` each, or else with the given `channels`.

    `optional` has the channels of each sensor that a device may lack. Where those are all NaN, they become 0.
    """
    if not isinstance(windows, Windows):
        windows = _numbers(windows, name)
    layout = "(images, channels, height, width)" if images else "(windows, channels, time)"
    if len(windows.shape) != (4 if images else 3) or 0 in windows.shape:
        raise HardaError(f"{name} has shape {windows.shape}. It must be {layout}, and not empty.")
    own = windows.shape[1:]
    expected = shape[0] if shape else None if channels is None else len(split_commas(channels))
    if expected is None:
        if own[-1] < min(own[0], _FEWEST_PLAUSIBLE_SAMPLES):
            raise HardaError(
                f"{name} has shape {windows.shape} and looks transposed: it must be {layout}. "
                f"Use numpy.moveaxis(x, -1, 1), or name the channels if there really are {own[0]}."
            )
    elif own[0] != expected and own[-1] == expected:
        raise HardaError(
            f"{name} has shape {windows.shape} and looks transposed: it must be {layout}, with {expected} channels. "
            "Use numpy.moveaxis(x, -1, 1)."
        )
    elif own[0] != expected:
        raise HardaError(f"{name} has {own[0]} channels where {expected} are expected. It must be {layout}.")
    if shape and own != shape:
        raise HardaError(f"{name} has windows of shape {own} where {shape} is expected. Cut them to the same length.")
    if isinstance(windows, np.ndarray):
        for axes in optional:
            if np.isnan(windows[:, axes, 0]).any():
                lacks = np.asarray(np.isnan(windows[:, axes]).all(axis=(1, 2)))
                windows = np.where((lacks[:, None] & np.isin(np.arange(own[0]), axes))[..., None], 0, windows)
        bad = np.flatnonzero(~np.isfinite(windows).reshape(len(windows), -1).all(axis=1))
        if len(bad):
            raise HardaError(
                f"{name} holds NaN or infinite values in {len(bad)} window(s), first in window {bad[0]}. "
                "Interpolate them, or remove those windows."
            )
    return windows


def check_labels(values: Any, name: str, count: int) -> np.ndarray:
    """One name or whole number for each of `count` windows."""
    values = np.asarray(values)
    if values.shape not in ((count,), (count, 1)):
        raise HardaError(f"{name} has shape {values.shape}. Give one value for each of the {count} windows of X.")
    if pd.isna(values).any():
        raise HardaError(f"{name} holds NaN or None. Remove those windows from X, or pass them as X_target.")
    if values.dtype.kind == "f" and (values % 1).any():
        raise HardaError(f"{name} holds fractions. Give names or integers.")
    return values.ravel()


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex; take numpy.abs of it")
        with np.errstate(over="ignore"):  # too large for float32 becomes infinite, which is named later
            return np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise HardaError(f"{name} must be an array of real numbers: {error}") from error
