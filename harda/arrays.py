"""From the arrays that a user hands an Adapter to a source and a target."""

import difflib
import re
import shlex
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from harda.data.recording import UNLABELLED, class_key, plain_name
from harda.data.sensors import triads
from harda.data.store import check_class_count
from harda.data.validation import check_labels, check_windows
from harda.data.windows import WindowArray, WindowSpec
from harda.errors import HardaError
from harda.training.domains import Source


def windows_like(X: Any, name: str, spec: WindowSpec, optional_channels: Sequence[int] = ()) -> WindowArray:
    sensors = [axes for axes in triads(spec.channels).values() if axes[0] in optional_channels]
    return check_windows(X, name, spec.shape, images=spec.modality == "image", optional=sensors)


def target_windows(X_target: Any, spec: WindowSpec, optional_channels: Sequence[int] = ()) -> WindowArray:
    windows = windows_like(X_target, "X_target", spec, optional_channels)
    if len(windows) < 2:
        raise HardaError("The target has a single window. Adapting needs more: a few minutes of its activities.")
    return windows


def source_of(windows: WindowArray, y: Any, domains: Any) -> tuple[np.ndarray, Source]:
    """The classes, sorted, and the windows that have one."""
    names = check_labels(y, "y", len(windows))
    origins = np.zeros(len(windows), int) if domains is None else check_labels(domains, "domains", len(windows))
    if len(rows := np.flatnonzero(names != "")) < len(names):
        windows = windows[rows] if isinstance(windows, np.ndarray) else windows.select(rows)
    classes, labels = np.unique(names[rows], return_inverse=True)
    if len(classes) < 2:
        has = f"only the class {classes.tolist()[0]!r}" if len(classes) else "no labels"
        raise HardaError(f"The source has {has}. Training needs two classes or more.")
    check_class_count(len(classes), "y")
    return classes, Source(windows, labels, np.unique(origins[rows], return_inverse=True)[1])


def given_labels(
    y_target: Any, count: int, classes: Sequence[Any], new_classes: Any = None
) -> tuple[list[Any], np.ndarray]:
    """The classes with those of `new_classes` that `y_target` has, sorted; and each window's place among them, or -1.

    A label stands for a class however it spells it: "Walking" for "walking", "3" for 3, or 1 for "01".
    No label is "", None or NaN, and also -1 unless that is a class.
    """
    values = np.asarray(y_target, dtype=object)
    if values.shape not in ((count,), (count, 1)):
        raise HardaError(
            f"y_target has shape {values.shape}. Give one value for each of the {count} windows of X_target, "
            'with "" or None where there is no label.'
        )
    codes, names = pd.factorize(values.ravel())
    known = {class_key(name): name for name in classes} | {str(name): name for name in classes}
    by_number: dict[float | None, Any] = {number: name for name in classes if (number := _number(name)) is not None}
    meant = []
    for name in names:
        if isinstance(name, Real) and not float(name).is_integer():
            raise HardaError("y_target holds fractions. Give names or integers.")
        if isinstance(name, bytes) and str(name) not in known:
            name = name.decode(errors="replace")
        if str(name) not in known and class_key(name) not in ("", "-1", "nan"):
            same = by_number.get(_number(name))  # a spreadsheet makes 1 of 01
            known.setdefault(class_key(name), _new_class(name, classes) if same is None else same)
        meant.append(known.get(str(name), known.get(class_key(name))))
    given = list(dict.fromkeys(name for name in meant if name is not None))
    if given and not by_number and all(name not in classes and _number(name) is not None for name in given):
        raise HardaError(
            f"The target's labels are numbers, such as {given[0]}, but the model's classes are names: "
            f"{', '.join(map(str, classes[:8]))}. Give it those names."
        )
    new = [name for name in given if name not in classes]
    allowed = set(map(class_key, [] if new_classes is None else np.ravel(np.asarray(new_classes, object))))
    for name in (name for name in new if class_key(name) not in allowed):
        nearest = known[difflib.get_close_matches(class_key(name), list(map(class_key, classes)), n=1, cutoff=0)[0]]
        raise HardaError(
            f"The label {name!r} is no class of the model, and the nearest is {nearest!r}. Correct it, or make it a "
            f"new class with --new-class {shlex.quote(str(name))} (in Python, new_classes=[{name!r}])."
        )
    check_class_count(len(classes) + len(new), "y_target")
    every = sorted([*classes, *new])
    places = [UNLABELLED if name is None else every.index(name) for name in meant]
    return every, np.array([*places, UNLABELLED])[codes]


def _number(name: Any) -> float | None:
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text := plain_name(name)) else None


def _new_class(name: Any, classes: Sequence[Any]) -> Any:
    """Of the same type as the others."""
    if isinstance(classes[0], str):
        return plain_name(name)
    if isinstance(classes[0], bool) or not plain_name(name).removeprefix("-").isdecimal():
        raise HardaError(
            f"The target has the label {name!r}, but the model's classes are {list(classes[:8])}. Use one such."
        )
    return type(classes[0])(plain_name(name))
