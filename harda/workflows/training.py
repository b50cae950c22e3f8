"""Training a model from a data set, and scoring one."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

from harda.configs import check, merged, read_toml
from harda.configs.schema import RunSettings, SourceSettings, TrainSettings, check_label_count
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.inference import folder
from harda.inference.folder import CHECKPOINTS, CONFIG
from harda.workflows import locate
from harda.workflows.locate import ALL, Data
from harda.workflows.run import Run

Chosen = TypeVar("Chosen", bound=SourceSettings)


def train(
    data: Data | None = None,
    *,
    source: str | Sequence[str] | None = None,
    out: str | PathLike | None = None,
    config: str | PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    verbose: bool = False,
    **settings: Any,
) -> Run:
    """Train the model to ship, with no target. With several sources, also estimate its score on a new person.

    Parameters
    ----------
    data : path or Dataset, optional
        By default, the one file in data/ that has these domains.
    source : str or list of str
        The labelled domains, or "all".
    out : path, optional
        The run folder; by default runs/SOURCE.
    config : path, optional
        A TOML file of settings, which the arguments override.
    resume, force : bool
        Go on with an unfinished run, or replace the run in the folder.
    verbose : bool
        Show progress on standard error.
    **settings
        Any key of that file, such as `seed`, `steps`, `recipe`, `folds`, `events` or `false_alarms`.

    Returns
    -------
    Run
        Its `metrics["held_out"]` has the estimate.

    Examples
    --------
    >>> run = harda.train("data/recordings.h5", source="all", out="new-model")
    """
    options = settings | {"source": source, "data": data}
    return _carry_out("train", TrainSettings, options, config, out, resume, force, verbose)


def adapt(
    data: Data | None = None,
    *,
    source: str | Sequence[str] | None = None,
    target: str | None = None,
    target_labels: int | str | None = None,
    out: str | PathLike | None = None,
    config: str | PathLike | None = None,
    resume: bool = False,
    force: bool = False,
    verbose: bool = False,
    **settings: Any,
) -> Run:
    """Train on a labelled source and a target with few labels or none, and score the result beside its baselines.

    Parameters
    ----------
    target : str
        The domain to adapt to. Its labels only score, unless `target_labels` is given.
    target_labels : int or "all", optional
        Learn from the labels of the target's first train windows of each class.
    data, source, out, config, resume, force, verbose, **settings
        As for `train`. The folder is by default runs/SOURCE-to-TARGET. The setting `new_classes` names the given
        labels that the source may lack.

    Returns
    -------
    Run

    Examples
    --------
    >>> run = harda.adapt("data/recordings.h5", source="anna", target="ben", out="run")
    >>> print(run.scores, run.verdict)
    """
    options = settings | {"source": source, "target": target, "data": data}
    options["target_labels"] = check_label_count(target_labels)
    return _carry_out("adapt", RunSettings, options, config, out, resume, force, verbose)


def evaluate(run: str | PathLike, data: Data | None = None, *, target: str, backbone: str | None = None) -> Run:
    """Score a saved run, and the baselines that were saved with it, on the test windows of a domain.

    Parameters
    ----------
    run : path or Run
    data : path or Dataset, optional
        By default, the one file in data/ that has the target.
    target : str
    backbone : str, optional
        "file.py:Class", if the run used a backbone of your own.

    Returns
    -------
    Run
        With the new scores. The folder is not changed.

    Examples
    --------
    >>> harda.evaluate("shipped", "data/recordings.h5", target="anna").scores
    """
    from harda.workflows import runs

    dataset = Dataset(locate.path_of(data)) if data else locate.find_dataset([target])
    return runs.evaluate(Path(run), dataset, target, backbone)


def _carry_out(
    command: Literal["train", "adapt"],
    schema: type[Chosen],
    options: dict[str, Any],
    config: str | PathLike | None,
    out: str | PathLike | None,
    resume: bool,
    force: bool,
    verbose: bool,
) -> Run:
    """Settle the run's settings, hold its folder, and train there. An option that was not given is None."""
    values = read_toml(Path(config)) if config else {}
    for key, value in options.items():
        if value is not None:
            values[key] = str(locate.path_of(value)) if isinstance(value, PathLike | Dataset) else value
    domains = [key for key in ("source", "target") if key in schema.model_fields]
    origin, named = config or "Options", set(domains) <= values.keys()
    if isinstance(values.get("source"), str):
        values["source"] = locate.whole_names(str(values["source"]), str(values.get("data", "")))
    if resume and force:
        raise HardaError("--resume goes on with a run and --force starts it again. Pass one of them.")
    if not named and not resume:
        example = " ".join(f"--{key} {name}" for key, name in zip(domains, "AB", strict=False))
        raise HardaError(f"Name the domains: harda {command} {example}")
    name = None
    if named:
        settings = check(schema, values, origin)
        name = locate.run_name(settings.source, getattr(settings, "target", None))
    if resume:
        out = Path(out) if out else locate.latest_run(name)
        settings = _resumed_settings(schema, out, values, origin)
    dataset, settings = _with_data(settings)
    remedy = "Pass --force to replace it, --resume if it is unfinished, or choose another --out."
    with folder.locked(Path(out)) if resume and out else locate.run_folder(out, str(name), force, remedy) as out:
        from harda.workflows import runs  # only now, so that a mistake is named at once

        if resume and not (out / CHECKPOINTS / CONFIG).exists():
            if verbose:
                print(f"{out} has finished already.", file=sys.stderr)
            return runs.reopen(out, settings)
        try:
            return getattr(runs, command)(dataset, settings, out, resume=resume, verbose=verbose)
        except KeyboardInterrupt:
            if verbose:
                print(f"Stopped. Go on with: harda {command} --resume --out {out}", file=sys.stderr)
            raise


def _with_data(settings: Chosen) -> tuple[Dataset, Chosen]:
    """The data set; and the settings with its path, and with the domains that `all` stands for."""
    sources, targets = settings.source, [settings.target] if hasattr(settings, "target") else []
    is_all = [name.lower() for name in sources] == [ALL]
    dataset = Dataset(settings.data) if settings.data else locate.find_dataset([*(() if is_all else sources), *targets])
    if is_all and sources[0] not in dataset.domains:
        sources = tuple(name for name in locate.labelled_domains(dataset, "train") if name not in targets)
        if not sources:
            raise HardaError(f"No {'other ' * len(targets)}domain of {dataset.path} has labelled train windows.")
    return dataset, settings.model_copy(update={"data": str(dataset.path), "source": sources})


def _resumed_settings(schema: type[Chosen], run: Path, values: dict[str, Any], origin: object) -> Chosen:
    """The settings that the run began with. Only where it runs, and where its data lies, may change."""
    path = next((path for path in (run / CHECKPOINTS / CONFIG, run / CONFIG) if path.exists()), None)
    if path is None:
        raise HardaError(f"{run} holds no run to resume. Leave out --resume to start one.")
    stored = read_toml(path)
    if ("target" in stored) != ("target" in schema.model_fields):
        command = "adapt" if "target" in stored else "train"
        raise HardaError(f"{run} is a run of `harda {command}`. Go on with: harda {command} --resume --out {run}")
    before, now = check(schema, stored, path), check(schema, merged(stored, values), origin)
    if now.source != before.source:
        now = _with_data(now)[1]
    for key, given in now:
        if key not in ("data", "device", "checkpoint_seconds") and given != (value := getattr(before, key, None)):
            began = f"the default {key}" if value is None else f"{key} = {value}"
            raise HardaError(f"{run} began with {began}. Leave that option out, or start again with --force.")
    return now
