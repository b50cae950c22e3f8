"""The run folder: its files, and writing them.

A key of metrics.json is there only where it applies. `--json` prints the same facts without the losses.

- `format_version` is 3. `steps`, `train_seconds`, `step_seconds` and `device` say how long training took, and where.
- `members` has each member's `name` and `steps`, and `losses` the terms of its loss by step.
- `remarks` are the sentences in which the run says what it chose. `checks` are differences between the domains that
  look like a slip in the export, and `caveats` are reasons why a score may mean little.
- `target` has the findings of the steps of adaptation, such as how the axes were `turned`, the classes' `shares`, those
  that seem `absent`, the share that was `found`, and the `coverage`.
- `given_labels` has the number of labelled `windows`, their count by class under `classes`, and any `new_classes`.
  `labels_of_raw_recordings` is true if no part of those recordings was kept for testing.
- `source` has the domains that trained the first model, after `calibrate` or `shrink`.
- `scores.MODEL.METRIC` is a score on the `test_windows`. A model is `adapted`, `adapted_smoothed`, `majority`, or a
  baseline's file. A metric is `weighted_f1`, `macro_f1`, `accuracy` or `f1_without_null`.
- `verdict` has an `answer`, which is `helped`, `harmed`, `unclear`, `same` or `cannot tell`. It also has the `interval`
  of the change, the number of `bouts` or true events, and the printed `headline` and `reason`.
- `held_out` is the estimate of `train`: the scores of its `domains`, their `mean`, that of the `majority` class, and
  the number of `folds`. Its `rehearsal` has the macro F1 of the `people`, their `mean`, the `worst` one, and the
  `recall` and `confusion` of the `classes`.
- `shrunk` has a student's `parameters`, their `bytes_in_c`, its `agreement` with its teacher, and under `lost` and
  `never_found` the classes that it lacks.
- `operating_point` has its settings, whether `people` or `stretches` were `held_out` to choose it, and the `scores` and
  the `curve` on those.
- `events` has the event `classes`, their `scores` and their `curves` on the test data. The metrics are `share_found`,
  `false_alarms_per_hour`, `delay_seconds`, `event_f1` and `time_f1`. The model `merged_labels` has no operating point.

While a command writes to the folder, it holds `.harda-lock`, and keeps its new files in `.harda-saving/` and then
`.harda-saved/`. After a kill, the next command that opens the folder clears away the first, or finishes moving the
second. In a folder of format 1, `source_only` is one plain network, whatever the run's settings.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from harda.configs import read_toml
from harda.configs.schema import Settings
from harda.errors import HardaError
from harda.files import finish_replacing, head, is_being_replaced, is_model_file, replacing_files, write_whole

FORMAT_VERSION = 3
MODEL, CONFIG, METRICS, REPORT = "model.safetensors", "config.toml", "metrics.json", "report.html"
_BASELINES = ("no_labels", "labels_only", "uncalibrated", "teacher", "source_only", "target_stats")
BASELINES = {name: f"{name}.safetensors" for name in _BASELINES}
FILES = (MODEL, CONFIG, METRICS, REPORT, *BASELINES.values())
CHECKPOINTS = "unfinished"  # the settings and checkpoints of a run that has not ended
PLAIN_BASELINE = "one plain network"  # what `source_only` is in format 1, whatever the run's own settings
OF_A_TEST = (
    "held_out",
    "wearers",
    "scores",
    "test_windows",
    "events",
    "verdict",
    "baseline",
    "caveats",
)  # the keys of the metrics that are not of training
NO_TEST_DATA = "labels_of_raw_recordings"  # a key of the metrics: given labels came from time that may be tested on
LOCK = ".harda-lock"


class InUse(HardaError):
    """Another process is writing to the folder."""


@contextmanager
def locked(folder: Path, wait_seconds: float = 0) -> Iterator[Path]:
    """Make the folder, and keep other runs out of it. The system frees the lock of a process that was killed.

    What a killed one left half done is finished first. Folders that were made here are removed if they stay empty.
    """
    if folder.is_file():
        raise HardaError(f"{folder} is a file. Name a folder for the run.")
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True)  # so that its holder may take it again
    try:
        lock.acquire(wait_seconds)
    except Timeout:
        raise InUse(f"Another harda is writing to {folder}. Wait until it ends, or choose another --out.") from None
    try:
        if lock.lock_counter == 1:
            finish_replacing(folder)
        yield folder
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows removes it on release
                (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


@contextmanager
def claimed(folder: Path, force: bool, remedy: str) -> Iterator[None]:
    """Hold a folder for a new run. Even with `force`, it may hold no file of the user's that a run would replace."""
    with locked(folder):
        refuse_taken(folder, force, remedy)
        yield


def refuse_taken(folder: Path, force: bool, remedy: str) -> None:
    if folder.is_file():
        raise HardaError(f"{folder} is a file. Name a folder for the run.")
    if not folder.exists() or is_empty(folder):
        return
    if not force:
        raise HardaError(f"{folder} already exists. {remedy}")
    if foreign := _foreign(folder):
        raise HardaError(f"{foreign[0]} was not made by harda, and a run would replace it. Choose another folder.")


def is_empty(folder: Path) -> bool:
    return all(path.name == LOCK for path in folder.iterdir())


def _foreign(folder: Path) -> list[Path]:
    """What has the name of a run's file, but is the user's own: these names are common in any project."""
    is_run = is_model_file(folder / MODEL) or head(folder / METRICS).startswith(b'{\n  "format_version"')
    own = dict.fromkeys(FILES, is_run)
    own[CONFIG] = is_run and _is_run_config(folder / CONFIG)
    own[CHECKPOINTS] = _holds_checkpoints(folder / CHECKPOINTS)
    return [folder / name for name, is_own in own.items() if not is_own and (folder / name).exists()]


def _holds_checkpoints(folder: Path) -> bool:
    """It has a run's settings, or the run was killed before it had written them."""
    is_begun = folder.is_dir() and all(path.match(f".{CONFIG}.*.part") for path in folder.iterdir())
    return is_begun or _is_run_config(folder / CONFIG)


def _is_run_config(path: Path) -> bool:
    """A run writes every setting, and a user only those that they change."""
    content = b"\n" + head(path, 2**16)
    return all(b"\n%s = " % key in content for key in (b"method", b"recipe", b"seed", b"checkpoint_seconds"))


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files become the run's once all are written, so a full disk costs no earlier run."""
    # What describes an earlier model must never stand beside a new one.
    with locked(folder), replacing_files(folder, set(FILES) - {MODEL}) as scratch:
        yield scratch


def complete(folder: Path) -> None:
    """Before a run is read: where a command was killed while it moved its new files in, move the rest."""
    if is_being_replaced(folder):
        with suppress(InUse, OSError), locked(folder):
            pass


def remove_checkpoints(folder: Path) -> None:
    """Remove what training put in its folder, and leave whatever else was put there."""
    checkpoints = folder / CHECKPOINTS
    if not _holds_checkpoints(checkpoints):
        return
    # The settings go last, since they are what shows the folder to be a run's.
    inside = sorted(set(checkpoints.rglob("*")) - {checkpoints / CONFIG}, reverse=True)
    for path in [*inside, checkpoints / CONFIG, checkpoints]:
        if path.is_dir():
            with suppress(OSError):
                path.rmdir()
        elif path.suffix in (".safetensors", ".part") or path == checkpoints / CONFIG:
            path.unlink(missing_ok=True)


def write_config(folder: Path, settings: Settings) -> None:
    write_whole(folder / CONFIG, tomli_w.dumps(settings.model_dump(exclude_none=True)))


def write_metrics(folder: Path, metrics: Mapping[str, Any]) -> None:
    write_whole(folder / METRICS, json.dumps({"format_version": FORMAT_VERSION, **metrics}, indent=2) + "\n")


def provenance(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Whose labels a model has seen, which holds for every model that is made from it."""
    return {key: metrics[key] for key in ("source", NO_TEST_DATA) if key in metrics}


def read_sources(folder: Path) -> tuple[str, ...]:
    """The domains whose labels trained a run's model, as far as its folder says."""
    facts = read_toml(folder / CONFIG) if _is_run_config(folder / CONFIG) else {}
    return tuple(facts.get("source") or read_metrics(folder).get("source", ()))


def read_metrics(folder: Path) -> dict[str, Any]:
    """Empty where a model was shipped without its metrics.json."""
    path = folder / METRICS
    try:
        metrics = dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (TypeError, ValueError) as error:
        raise HardaError(f"{path} is damaged. Restore it, or remove it: the model works without it.") from error
    if metrics.pop("format_version", None) == 1 and "scores" in metrics:
        metrics["baseline"] = PLAIN_BASELINE
    return metrics
