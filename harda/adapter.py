"""harda's public face: a scikit-learn classifier that adapts to a target with few labels or none."""

import copy
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from harda import fitting
from harda.arrays import given_labels, source_of, target_windows, windows_like
from harda.configs import check
from harda.configs.schema import Settings
from harda.data.validation import check_labels, check_windows
from harda.data.windows import WindowArray, Windows, WindowSpec, follows
from harda.distillation.student import distil
from harda.distillation.transfer_set import choose_transfer_set
from harda.errors import HardaError, Message, warn
from harda.files import refuse_existing
from harda.inference import folder
from harda.inference.c import export_c
from harda.inference.input_warnings import refuse_other_units, staleness
from harda.inference.inputs import read_for_model
from harda.inference.live_windows import Cutter, InputRate
from harda.inference.stream import Stream
from harda.inference.timeline import Timeline, make_timeline
from harda.methods import Method, find_method, with_options
from harda.model.decoding import Decoder, Predictions
from harda.model.ensemble import Model
from harda.model.event_training import event_classes, with_operating_point
from harda.model.events import operating_point_of
from harda.model.file import load_model, save_model
from harda.model.info import ModelInfo
from harda.model.profile import Profile
from harda.networks import BACKBONES, find_backbone
from harda.networks.network import Backbone
from harda.parameters import SIGNAL_FACTS, AlsoAParameter, parameters_of, settings_of, with_option
from harda.report.run import write_report
from harda.suggestions import suggestions
from harda.training.domains import Job, Target
from harda.training.trainer import Shared


class Adapter(ClassifierMixin, BaseEstimator):
    """Classifies windows of shape (windows, channels, time) from a domain that has few labels or none.

    Parameters
    ----------
    method : the loss, by name or as a subclass of `harda.methods.Method`.
    backbone : the encoder, by name; or an `nn.Module` from (batch, channels, time) to (batch, features), which is
        copied; or a class that builds one from the input's shape.
    recipe : "auto", "paper" or a TOML file: the members, each with its front end, augmentation and stages.
    channels, units, rate_hz, stride, modality : what is known of the signal. Names are like `acc_x`, the stride is
        in samples, and the modality is "imu", "csi" or "image".
    steps, batch_size, learning_rate : by default chosen from the backbone and the size of the source.
    events : the classes that are events, such as falls, or "all" for every class but Null. `fit` then trains three more
        models, which hold parts of the source out, to choose the operating point.
    false_alarms : the most that are wanted, such as "2/day"; a number is for an hour. By default, the best F1 decides.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps", for training. Prediction runs on the CPU.
    options : any other key of a run's config.toml, such as `{"iimt": {"target_weight": 0.5}}`.
    random_state : the seed, or a numpy generator to draw it from; None draws one.
    verbose : show progress on standard error.

    Attributes
    ----------
    classes_ : the source's labels and any that only `y_target` has, sorted, in the order of `predict_proba`'s columns.
    settings_ : every setting, with the defaults that were chosen.
    spec_ : the shape of a window, and what is known of its signal.
    training_ : steps, seconds, what the recipe chose, and the loss terms over time.
    """

    # With metadata routing on, a Pipeline hands these over without a call to set_fit_request.
    __metadata_request__fit: ClassVar = {"X_target": True, "y_target": True}

    def __init__(
        self,
        method: str | type[Method] = "iimt",
        *,
        backbone: str | Backbone | None = None,
        recipe: str = "auto",
        channels: Sequence[str] | None = None,
        units: Sequence[str] | None = None,
        rate_hz: float | None = None,
        stride: int | None = None,
        modality: str | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        events: str | Sequence[Any] | None = None,
        false_alarms: str | float | None = None,
        device: str = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.recipe = recipe
        self.channels = channels
        self.units = units
        self.rate_hz = rate_hz
        self.stride = stride
        self.modality = modality
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.events = events
        self.false_alarms = false_alarms
        self.device = device
        self.options = options
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_settings(cls, settings: Settings, spec: WindowSpec) -> Self:
        """An unfitted adapter with the settings of a config.toml, for the windows of a data set."""
        return cls(**parameters_of(settings, spec))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, by name."""
        return super().get_params(deep) | {"events": vars(self)["events"]}

    def set_params(self, **params: Any) -> Self:
        """Also takes what `options` holds: `weight_decay`, `iimt__alpha`, or `method__alpha` for the chosen method."""
        own = self.get_params(deep=False)
        super().set_params(**{key: value for key, value in params.items() if key in own})
        for key in (key for key in params if key not in own):
            self.options = with_option(self.get_params(deep=False), key, params[key])
        return self

    def fit(
        self,
        X: Any,
        y: Any,
        X_target: Any = None,
        domains: Any = None,
        checkpoints: str | Path | None = None,
        *,
        y_target: Any = None,
        new_classes: Sequence[Any] | None = None,
        shared: Shared | None = None,
    ) -> Self:
        """Learn from the labelled windows `X` and the unlabelled `X_target`; without those, from the source only.

        `y_target` has a label for each window of `X_target`, or "" or None for most of them.
        A window of `X` whose label is "" is left out. `domains` names each window's source where there are several, so
        that each is standardised by itself. With `checkpoints`, state is saved in that folder as training goes, and a
        later call goes on from it. Fits that are given one dict as `shared` train only once what they have in common.
        """
        windows = check_windows(X, "X", channels=self.channels, images=self.modality == "image")
        facts = {name: getattr(self, name) for name in SIGNAL_FACTS}
        spec = check(WindowSpec, {"shape": windows.shape[1:], **facts}, "Adapter")
        if spec.units and len(spec.units) != spec.shape[0]:
            raise HardaError(f"X has {spec.shape[0]} channels, but units names {len(spec.units)}. Give one for each.")
        classes, source = source_of(windows, y, domains)
        target = None if X_target is None else Target.of(target_windows(X_target, spec), spec.stride)
        if y_target is not None:  # so that a mistake is named before any training
            if target is None:
                raise HardaError("y_target labels the windows of X_target, so pass those too.")
            given_labels(y_target, len(target.windows), classes.tolist(), new_classes)

        settings, method = settings_of(self.get_params(deep=False)), find_method(self.method)
        settings = with_options(settings, method)
        if target is None and method.adapts:
            settings, method = settings.model_copy(update={"method": "source-only"}), find_method("source-only")
        event_classes(settings, classes.tolist(), spec)  # so that a mistake is named before any training
        own = None
        if settings.backbone not in BACKBONES:
            own = find_backbone(self.backbone) if isinstance(self.backbone, str) else self.backbone

        job, state = Job(spec, len(classes), source, own), Path(checkpoints) if checkpoints else None
        fitted = fitting.fit(job, classes.tolist(), target, settings, method, state, shared, self.verbose)
        self.model_, self.training_ = fitted.model, fitted.summary
        if settings.events:
            without = partial(self._fit_fold, windows, y, domains, state, shared)
            self.model_, self.training_ = with_operating_point(
                self.model_, self.training_, windows, y, domains, without
            )
        if y_target is not None:
            taught = self.with_target_labels(X_target, y_target, new_classes=new_classes)
            self.model_, self.training_ = taught.model_, taught.training_
        return self

    def _fit_fold(
        self, X: Any, y: Any, domains: Any, state: Path | None, shared: Shared | None, fold: int, rows: np.ndarray
    ) -> Model:
        """A model of these rows of the source, with no target and no events."""
        other = copy.copy(self).set_params(events=None, false_alarms=None, random_state=self.settings_.seed)
        own = None if domains is None else np.ravel(domains)[rows]
        state = state and state / f"events-{fold}"
        return other.fit(Windows.of(X).select(rows), np.ravel(y)[rows], None, own, state, shared=shared).model_

    @property
    def info_(self) -> ModelInfo:
        return self.model_.info

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.info_.classes)

    @property
    def settings_(self) -> Settings:
        return self.info_.settings

    @property
    def spec_(self) -> WindowSpec:
        return self.info_.spec

    @property
    def n_features_in_(self) -> int:
        return self.spec_.shape[0]

    def predict_proba(self, X: Any, smooth: bool = False) -> np.ndarray:
        """(windows, classes), in the order of `classes_`. To `smooth` over time, the windows must be in its order."""
        return self._predictions(X, smooth).probabilities

    def predict(self, X: Any, smooth: bool = False, *, unknown: bool = False) -> np.ndarray:
        """With `unknown`, a window whose novelty is over 0.5 is called "unknown"."""
        return self._predictions(X, smooth, unknown).labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the windows that have a label. One that is labelled "" is left out, as in `fit`."""
        predicted = self.predict(X)
        labels = check_labels(y, "y", len(predicted))
        if not (is_labelled := labels != "").any():
            raise HardaError("y has no label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labelled]
        return float(accuracy_score(labels[is_labelled], predicted[is_labelled], sample_weight=weights))

    def novelty(self, X: Any) -> np.ndarray:
        """(windows,), from 0 to 1: higher is less like every class that the model knows."""
        return self._predictions(X).novelty

    def embed(self, X: Any) -> np.ndarray:
        """(windows, features): the members' features, joined as one vector of unit length for each window."""
        check_is_fitted(self)
        return self.model_.embed(self._windows(X)).points

    def _predictions(self, X: Any, smooth: bool = False, unknown: bool = False) -> Predictions:
        check_is_fitted(self)
        windows, decoder = self._windows(X), Decoder(self.model_, smooth, unknown)
        in_time = follows(windows, self.spec_.stride, in_order=True) if smooth else None
        outputs = self.model_.outputs(windows)
        for message in staleness("X", outputs.familiarity):
            warn(message)
        return decoder.decode(outputs, in_time)

    def timeline(
        self, recording: str | Path | pd.DataFrame, smooth: bool = False, *, unknown: bool = False, **options: Any
    ) -> Timeline:
        """Label a raw recording, or a folder of them. The options are those of `harda.read_recording`."""
        check_is_fitted(self)
        warnings: list[Message] = []
        recordings = read_for_model(recording, self.info_, options, warnings)
        return make_timeline(recordings, self.model_, Decoder(self.model_, smooth, unknown), warnings)

    @AlsoAParameter
    def events(self, recording: str | Path | pd.DataFrame, **options: Any) -> pd.DataFrame:
        """The events in a raw recording, for a model that was trained with `events`.

        Parameters
        ----------
        recording : path or DataFrame
            One recording, or a folder of them.
        **options
            Those of `harda.read_recording`.

        Returns
        -------
        DataFrame
            A row for each event: `start` and `end` in seconds, `label` and `confidence`; and of several, `recording`.
        """
        check_is_fitted(self)
        operating_point_of(self.info_)
        timeline = self.timeline(recording, **options)
        for message in timeline.warnings:
            warn(message)
        return timeline.events

    def stream(
        self,
        smooth: bool = False,
        stride: int | None = None,
        max_gap: float | None = None,
        *,
        units: Mapping[str, str] | None = None,
        input_rate: InputRate = None,
        unknown: bool = False,
        adapt: bool = False,
    ) -> Stream:
        """For live samples. Smoothing uses only the past; `max_gap` is the longest loss to bridge, in seconds.

        `units`, such as {"acc": "m/s2"}, and `input_rate` in Hz describe a device that differs from the model's.
        With input_rate="auto", the rate is measured on the first window's stamps. With `adapt`, the stream learns its
        wearer as samples come, by those steps of `calibrate` that change no weights. This model stays as it is.
        """
        check_is_fitted(self)
        cutter = Cutter(self.info_, stride, max_gap, units, input_rate)
        return Stream(self, cutter, smooth, unknown, fitting.steps_of("auto", self.model_) if adapt else ())

    def export(self, path: str | Path, *, force: bool = False, prefix: str = "harda") -> float | None:
        """Write the model, from raw windows to `predict_proba`, and return how far what was written differs from it.

        A `path` that ends in .onnx gives one ONNX file. One that ends in .c gives C99 and a header beside it, whose
        names begin with `prefix`. That takes a model from `shrink`, and returns None if no compiler could check it.
        """
        check_is_fitted(self)
        refuse_existing(path := Path(path), force)
        if path.suffix.lower() == ".c":
            return export_c(path, self.model_, prefix, force)
        if path.suffix.lower() != ".onnx":
            choices = f"{path.with_suffix('.onnx')} or {path.with_suffix('.c')}"
            raise HardaError(f"The suffix of {path} names no format that harda writes. Use {choices}.")
        from harda.inference.export import export_onnx  # which needs an extra

        return export_onnx(path, self.model_)

    def calibrate(
        self,
        X_target: Any,
        steps: int | None = None,
        *,
        y_target: Any = None,
        new_classes: Sequence[Any] | None = None,
        recipe: str = "auto",
    ) -> Self:
        """A copy of this model for the wearer of these windows, made without the source.

        It starts again from the shipped model, and keeps what earlier calibrations of this copy learned.

        Parameters
        ----------
        X_target : array of shape (windows, channels, time)
        steps : int, optional
            The length of training, for a recipe that trains. The default's calibration does not.
        y_target : array of shape (windows,), optional
            A label for each window, or "" or None.
        new_classes : list, optional
            The labels that are to become new classes. Any other that the model lacks is an error.
        recipe : str
            "auto", or a TOML file whose `adaptation` lists the steps.
        """
        check_is_fitted(self)
        target, classes = self._target(X_target), None
        if y_target is not None:
            classes, labels = given_labels(y_target, len(target.windows), self.info_.classes, new_classes)
            target = target.replace(labels=labels)
        refuse_other_units(target.windows, self.info_)
        chosen, length = fitting.steps_of(str(recipe), self.model_), _checked(steps)
        return self._copy_with(
            fitting.calibrate(self.model_, target, chosen, classes, length, str(self.device), self.verbose)
        )

    def with_target_labels(
        self, X_target: Any, y_target: Any, steps: int | None = None, *, new_classes: Sequence[Any] | None = None
    ) -> Self:
        """As `calibrate` with these labels, but `training_` keeps the facts of this model's own training."""
        taught = self.calibrate(X_target, steps, y_target=y_target, new_classes=new_classes)
        taught.training_ = fitting.continued(self.training_, taught.training_)
        return taught

    def suggest(self, X_target: Any, count: int = 20) -> np.ndarray:
        """The rows of the `count` windows that are most worth a label, the best first. No two of them overlap."""
        check_is_fitted(self)
        if not (isinstance(count, Integral) and count >= 1):
            raise HardaError(f"count is {count!r}. Ask for one window or more.")
        return suggestions(self.model_, self._target(X_target), count)

    def shrink(
        self, X_target: Any, X_source: Any = None, *, steps: int | None = None, accept_loss: bool = False
    ) -> Self:
        """One tiny network that answers as this model does on windows like `X_target`, and can be exported as C.

        It would forget an activity that they lack. That is an error, unless the source's windows `X_source` stand in
        for it, or you `accept_loss`. Its agreement with this model is in `training_["shrunk"]`.
        """
        check_is_fitted(self)
        if len(self.spec_.shape) != 2:
            raise HardaError("Only a model of time series can be shrunk, and this one takes images.")
        source = None if X_source is None else windows_like(X_source, "X_source", self.spec_)
        windows = target_windows(X_target, self.spec_, self.info_.optional_channels)
        chosen = choose_transfer_set(self.model_, windows, source, accept_loss, self.training_.get("target"))
        student, summary = distil(self.model_, chosen, steps, self.verbose)
        student = student.with_info(profile=Profile.of(windows))
        return self._copy_with(fitting.Fitted(student, summary)).set_params(backbone=student.info.settings.backbone)

    def with_target_statistics(self, X_target: Any) -> Self:
        """A copy of this model with all the normalisation and batch-norm statistics of `X_target`, and no training.

        This is a baseline. Unlike `calibrate`, it does harm where the windows lack activities.
        """
        check_is_fitted(self)
        return self._copy_with(fitting.with_statistics(self.model_, self._target(X_target)))

    def _windows(self, X: Any) -> WindowArray:
        return windows_like(X, "X", self.spec_, self.info_.optional_channels)

    def _target(self, X_target: Any) -> Target:
        return Target.of(target_windows(X_target, self.spec_, self.info_.optional_channels), self.spec_.stride)

    def _copy_with(self, fitted: fitting.Fitted) -> Self:
        changed = copy.copy(self)
        changed.model_, changed.training_ = fitted.model, fitted.summary | folder.provenance(self.training_)
        return changed

    def save(self, run: str | Path, *, force: bool = False) -> None:
        """Write the run folder that `harda.load` opens. `force` replaces an earlier run there."""
        check_is_fitted(self)
        remedy = "Pass force=True to replace it, or choose another folder."
        with folder.claimed(Path(run), force, remedy), folder.replacing(Path(run)) as new:
            self.save_model(new / folder.MODEL)
            folder.write_config(new, self.settings_)
            folder.write_metrics(new, self.training_)
            write_report(new / folder.REPORT, self.info_, self.settings_, self.training_)

    def save_model(self, path: Path) -> None:
        """Write the model file alone."""
        save_model(path, self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _checked(steps: Any) -> int | None:
    if not (steps is None or (isinstance(steps, Integral) and int(steps) >= 1)):
        raise HardaError("steps must be a whole number from 1 up. Labels are passed by name, as y_target=.")
    return None if steps is None else int(steps)


def load(run: str | PathLike, backbone: str | Backbone | None = None) -> Adapter:
    """Open a run folder, or its model file, as a fitted `Adapter`. Pass `backbone` if it was your own."""
    folder.complete(Path(run))
    path = Path(run) if Path(run).is_file() else Path(run) / folder.MODEL
    model = load_model(path, find_backbone(backbone) if isinstance(backbone, str) else backbone)
    adapter = Adapter.from_settings(model.info.settings, model.info.spec).set_params(device="auto")
    if backbone is not None:
        adapter.backbone = backbone
    metrics = folder.read_metrics(path.parent) if path.name == folder.MODEL else {}
    adapter.model_ = model
    adapter.training_ = {key: value for key, value in metrics.items() if key not in folder.OF_A_TEST}
    if metrics and (sources := folder.read_sources(path.parent)):
        adapter.training_["source"] = list(sources)
    return adapter
