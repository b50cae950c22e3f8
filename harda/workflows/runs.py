"""A run: train the model and its baselines, score them, and write the folder. And scoring a saved run again."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from harda.adapter import Adapter, load
from harda.arrays import given_labels
from harda.configs.benchmark import SOURCE_ONLY
from harda.configs.recipe import find_recipe, step_name
from harda.configs.schema import RunSettings, SourceSettings, TrainSettings
from harda.data.diagnosis import mistakes
from harda.data.phase import cleaning_of
from harda.data.store import Dataset
from harda.data.windows import WindowSpec
from harda.errors import HardaError, Message
from harda.evaluation import events
from harda.evaluation.caveats import caveats
from harda.evaluation.evidence import gather
from harda.evaluation.given import labels_alone
from harda.evaluation.held_out import estimate
from harda.evaluation.predicted import Predicted
from harda.evaluation.task import (
    Task,
    adapter_for,
    check_sources,
    dataset_for,
    reading_as,
    scored_bouts,
    to_train_on,
)
from harda.evaluation.verdict import verdict
from harda.files import NoRoom, write_whole
from harda.inference import folder
from harda.methods import for_methods
from harda.networks import BACKBONES
from harda.report.run import write_report
from harda.scores import score
from harda.training.trainer import Shared
from harda.workflows.run import Run


def train(dataset: Dataset, settings: TrainSettings, run: Path, resume: bool = False, verbose: bool = False) -> Run:
    """Train with no target into the folder `run`, and estimate the score on a new person where sources are several."""
    dataset, sources = dataset_for(settings, dataset), tuple(dict.fromkeys(settings.source))
    check_sources(dataset, sources)
    shared: Shared | None = {} if settings.events else None  # the operating point holds out the same people

    def fit(name: object, own: tuple[str, ...]) -> Adapter:
        if verbose and own != sources:
            print(f"Holding out {', '.join(each for each in sources if each not in own)}.", file=sys.stderr)
        chosen = settings if own == sources else settings.model_copy(update={"events": None, "false_alarms": None})
        adapter, source = adapter_for(dataset, chosen).set_params(verbose=verbose), to_train_on(dataset, own, chosen)
        checkpoints = run / folder.CHECKPOINTS / str(name)
        adapter.fit(source.windows, source.labels, None, source.domains, checkpoints, shared=shared)
        return reading_as(dataset, adapter)

    with _unfinished(run, settings, resume):
        model = fit("model", sources)
        metrics = dict(model.training_)
        if settings.folds and len(sources) > 1:
            metrics["held_out"] = estimate(dataset, sources, settings.folds, fit)
    _write(run, model, {}, settings, metrics)
    return Run(run, model, None, metrics)


def adapt(dataset: Dataset, settings: RunSettings, run: Path, resume: bool = False, verbose: bool = False) -> Run:
    """Train into the folder `run`. An earlier run there stays whole until this one has finished."""
    dataset = dataset_for(settings, dataset)
    task = Task(dataset, settings.source, settings.target)
    checkpoints = run / folder.CHECKPOINTS
    given = task.given_labels(settings.target_labels) if settings.target_labels else None
    classes = []
    if given is not None:  # so that an unknown label is named before any training
        classes = given_labels(given, len(given), np.unique(task.source.labels).tolist(), settings.new_classes)[0]
    doubts = caveats(dataset, settings.source, settings.target, classes)  # it also finds damaged test data in time
    checks = mistakes(task.source.windows, task.target_windows, dataset.info.spec)
    steps = map(step_name, find_recipe(settings.recipe, dataset.info.spec.modality).adaptation)
    to_be_mended = {"axes"} if "align-axes" in steps else set()

    def say(messages: Iterable[Message]) -> None:
        for message in messages if verbose else ():
            print(f"Check your data. {message}", file=sys.stderr)

    say(check for check in checks if check.kind not in to_be_mended)
    shared: Shared = {}
    with _unfinished(run, settings, resume):
        model = task.fit(settings, checkpoints / "adapted", verbose, shared)
    if model.model_.turn is not None:
        checks = [check for check in checks if check.kind not in to_be_mended]
    say(check for check in checks if check.kind in to_be_mended)
    source_only, baselines = model, {}
    if model.settings_.method != SOURCE_ONLY:
        no_target = settings.model_copy(update={"method": SOURCE_ONLY})
        source_only = task.fit(for_methods(no_target), checkpoints / "source_only", verbose, shared)
    if given is not None:
        baselines["no_labels"], model = (
            model,
            model.with_target_labels(task.target_windows, given, new_classes=settings.new_classes),
        )
        baselines |= labels_alone(task.adapter(settings).set_params(verbose=verbose), task.target_windows, given)
    baselines |= {"source_only": source_only, "target_stats": source_only.with_target_statistics(task.target_windows)}
    tested = _on_test_windows(dataset, settings.target, model, baselines)
    predictions = _predictions(dataset, settings.target, tested)
    metrics = model.training_ | {"checks": checks, "caveats": doubts} | _scores(dataset, settings.target, predictions)
    metrics |= events.run_facts(dataset, settings.target, tested) if predictions else {}
    _write(run, model, baselines, settings, metrics, gather(task, tested, predictions))
    return Run(run, model, settings.target, metrics)


@contextmanager
def _unfinished(run: Path, settings: SourceSettings, resume: bool) -> Iterator[None]:
    """Begin the folder of checkpoints, from which a run that is stopped goes on."""
    if not resume:
        folder.remove_checkpoints(run)
    folder.write_config(run / folder.CHECKPOINTS, settings)
    try:
        yield
    except HardaError as error:
        if not resume and not isinstance(error, NoRoom):  # the same settings would fail again
            folder.remove_checkpoints(run)
        raise


def _write(
    run: Path,
    model: Adapter,
    baselines: Mapping[str, Adapter],
    settings: SourceSettings,
    metrics: Mapping[str, Any],
    evidence: Mapping[str, Any] | None = None,
) -> None:
    settled = settings.model_copy(update=dict(model.settings_))
    with folder.replacing(run) as new:
        model.save_model(new / folder.MODEL)
        for name, baseline in baselines.items():
            baseline.save_model(new / folder.BASELINES[name])
        folder.write_config(new, settled)
        folder.write_metrics(new, metrics)
        write_report(new / folder.REPORT, model.info_, settled, metrics, evidence)
    folder.remove_checkpoints(run)


def save_calibrated(model: Adapter, baselines: Mapping[str, Adapter], shipped_run: Path, run: Path) -> None:
    """With its baselines and the shipped run's source-only one, so that a later score does not stand alone."""
    with folder.replacing(run) as new:
        model.save(new)
        for name, each in baselines.items():
            each.save_model(new / folder.BASELINES[name])
        if (baseline := shipped_run / folder.BASELINES["source_only"]).is_file():
            write_whole(new / baseline.name, baseline.read_bytes())


def save_shrunk(student: Adapter, teacher: Adapter, run: Path) -> None:
    """With its teacher beside it, to be scored with it; unless that needs code of the user's to open."""
    with folder.replacing(run) as new:
        student.save(new)
        if teacher.settings_.backbone in BACKBONES:
            teacher.save_model(new / folder.BASELINES["teacher"])


def reopen(run: Path, settings: SourceSettings) -> Run:
    """A finished run with the scores that it was given."""
    return Run(run, load(run, settings.backbone), getattr(settings, "target", None), folder.read_metrics(run))


def evaluate(run: Path, dataset: Dataset, target: str, backbone: str | None = None) -> Run:
    """Score a saved run, and the baselines saved with it, on the test windows of `target`."""
    model = load(run, backbone)
    dataset = fitting(model.spec_, dataset)
    dataset.spell_like(model.classes_)
    paths = {name: run / file for name, file in folder.BASELINES.items()}
    baselines = {name: load(path, backbone) for name, path in paths.items() if path.exists()}
    labels = set(dataset.labels(target, "test").tolist()) - {""}
    if not labels:
        raise HardaError(f"{target} has no labelled test windows in {dataset.path}, so there is nothing to score.")
    if not labels & set(classes := model.classes_.astype(str).tolist()):
        raise HardaError(
            f"{target} in {dataset.path} has none of the model's classes: {', '.join(classes)}. Check --data."
        )
    plain = "source_only" in baselines and baselines["source_only"].info_.trained_in_format == 1
    tested = _on_test_windows(dataset, target, model, baselines)
    scores = _scores(dataset, target, _predictions(dataset, target, tested), plain)
    scores |= events.run_facts(dataset, target, tested)
    doubts = caveats(dataset, folder.read_sources(run if run.is_dir() else run.parent), target, classes)
    if model.training_.get(folder.NO_TEST_DATA):
        doubts.append(
            f"The model was given labels from raw recordings, of which no part was kept for testing. If {target} was "
            "prepared from the same recordings, the score is too high."
        )
    return Run(run, model, target, model.training_ | {"caveats": doubts} | scores)


def _on_test_windows(
    dataset: Dataset, target: str, model: Adapter, baselines: Mapping[str, Adapter]
) -> dict[str, Predicted]:
    windows = dataset.windows(target, "test")
    own = {each: Predicted(each, windows) for each in (model, *baselines.values())}  # a model may be its own baseline
    return {name: own[each] for name, each in {"adapted": model, **baselines}.items()}


def _predictions(dataset: Dataset, target: str, tested: Mapping[str, Predicted]) -> dict[str, np.ndarray]:
    """For the labelled test windows. Where no label is a class of the model, they are only names, and there is none."""
    model, labels = tested["adapted"].model, dataset.labels(target, "test")
    rows = np.flatnonzero(labels != "")
    if not np.isin(labels[rows], model.classes_.astype(str)).any():
        return {}
    predictions = {name: each.labels(rows) for name, each in tested.items()}
    predictions["majority"] = np.full(len(rows), model.classes_[np.argmax(model.info_.shares)])
    if model.info_.transitions:
        predictions["adapted_smoothed"] = tested["adapted"].smoothed_labels(rows)
    return predictions


def _scores(
    dataset: Dataset, target: str, predictions: Mapping[str, np.ndarray], plain: bool = False
) -> dict[str, Any]:
    """`plain` says that `source_only` is one plain network, against which a gain says nothing of adaptation."""
    if not predictions:
        return {}
    labels = dataset.labels(target, "test")
    truth = labels[labels != ""]
    scores = {name: score(truth, each, dataset.info.null_class) for name, each in predictions.items()}
    facts = {"scores": scores, "test_windows": len(truth)} | ({"baseline": folder.PLAIN_BASELINE} if plain else {})
    before = predictions.get("uncalibrated", None if plain else predictions.get("source_only"))
    if before is not None:
        facts["verdict"] = verdict(truth, predictions["adapted"], before, scored_bouts(dataset, target))
    return facts


def fitting(spec: WindowSpec, dataset: Dataset) -> Dataset:
    """The data set as a trained model takes it: with WiFi's phase, if it was trained with that."""
    if cleaning_of(spec.channels):
        dataset = Dataset(dataset.path, phase=True)
    for key in ("shape", "channels", "units", "rate_hz"):
        own, theirs = getattr(spec, key), getattr(dataset.info.spec, key)
        if own and theirs and own != theirs:
            raise HardaError(f"The model takes {key} {own}, but {dataset.path} has {theirs}. Check --data.")
    return dataset
