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
    """A scikit-learn classifier of windows, for a domain that has few labels or none.

    It prints nothing unless you ask, and leaves the global random state and the number of threads as they were.

    Parameters
    ----------
    method : str or subclass of harda.methods.Method
        The loss by which the members train on a target.
    backbone : str, class or nn.Module, optional
        The network from (batch, channels, time) to (batch, features). A class is built from the shape of one window,
        and a module is copied.
    recipe : str
        "auto", "paper" or a TOML file. It lists the members, and the steps that adapt them.
    channels, units : list of str, optional
        One for each channel. With names such as `acc_x`, the default recipe can use the sensors' geometry.
    rate_hz : float, optional
        The samples in a second. A model needs it to read raw recordings.
    stride : int, optional
        The samples from the start of one window to the start of the next.
    modality : {"imu", "csi", "image"}, optional
        Worn sensors, WiFi or images.
    steps, batch_size, learning_rate : optional
        By default they are chosen from the backbone and the size of the source.
    events : str or list, optional
        The classes that are events, such as falls, or "all" for every class but Null. `fit` then needs `rate_hz`,
        `stride`, windows in order of time, and each window's person as `domains`.
    false_alarms : str or float, optional
        The most that are wanted, such as "2/day". A number is for an hour. By default, the best F1 decides.
    device : str
        "auto", "cpu", "cuda", "cuda:N" or "mps", for training. Prediction always runs on the CPU.
    options : dict, optional
        Any other settings, such as `{"iimt": {"target_weight": 0.5}}`.
    random_state : int, numpy generator or None
        The seed, or a generator to draw it from. None draws one.
    verbose : bool
        Show progress on standard error.

    Attributes
    ----------
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.
    settings_ : Settings
        Every setting, with the defaults that were chosen.
    spec_ : WindowSpec
        The `shape`, `channels`, `units`, `rate_hz` and `stride` of the windows that the model takes.
    training_ : dict
        The facts of training, as in metrics.json.

    Examples
    --------
    >>> channels = ["acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"]
    >>> model = harda.Adapter(channels=channels, rate_hz=50, stride=50).fit(X, y, X_target=X_new)
    >>> labels = model.predict(X_new)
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
        """Set arguments of the constructor, or any setting that `options` holds.

        Parameters
        ----------
        **params
            Such as `steps`, `weight_decay` or `iimt__alpha`. `method__alpha` is for whichever method is chosen.

        Returns
        -------
        Adapter
            This one.

        Examples
        --------
        >>> harda.Adapter().set_params(method__alpha=0.4)
        """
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
        """Train on the labelled source, and adapt to a target if there is one.

        Parameters
        ----------
        X : array of shape (windows, channels, time)
            The source's windows.
        y : array of shape (windows,)
            Their labels. A window labelled "" is left out. Every other label is a class, even -1.
        X_target : array of shape (windows, channels, time), optional
            The target's windows. Without them, the model trains on the source alone.
        domains : array of shape (windows,), optional
            The name of each window's source, if `X` holds several.
        checkpoints : path, optional
            A folder for the state of training. A later call goes on from there.
        y_target : array of shape (windows,), optional
            Labels for `X_target`. Write "", None or NaN where there is none, or -1 if that is no class.
        new_classes : list, optional
            The labels in `y_target` that are to become new classes. Any other that the source lacks is an error.
        shared : dict, optional
            Fits that get the same dict train their common stages only once.

        Returns
        -------
        Adapter
            This one, fitted.

        Examples
        --------
        In a pipeline, `X_target` can go through the transformers too:

        >>> import sklearn.pipeline, sklearn.preprocessing
        >>> accelerometer = sklearn.preprocessing.FunctionTransformer(lambda x: x[:][:, :3])
        >>> with sklearn.config_context(enable_metadata_routing=True):
        ...     both = sklearn.pipeline.make_pipeline(accelerometer, harda.Adapter(), transform_input=["X_target"])
        ...     both.fit(X, y, X_target=X_new)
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
        """Give the probability of each class for each window.

        Parameters
        ----------
        X : array of shape (windows, channels, time)
        smooth : bool
            Smooth the predictions over time. The windows must then be in order.

        Returns
        -------
        ndarray of shape (windows, classes)
            The columns are in the order of `classes_`.

        Examples
        --------
        >>> confidence = model.predict_proba(X_new).max(axis=1)
        """
        return self._predictions(X, smooth).probabilities

    def predict(self, X: Any, smooth: bool = False, *, unknown: bool = False) -> np.ndarray:
        """Give a label for each window.

        Parameters
        ----------
        X : array of shape (windows, channels, time)
            A gyroscope or magnetometer that the device lacks is all NaN.
        smooth : bool
            Smooth the predictions over time. The windows must then be in order.
        unknown : bool
            Call a window "unknown" if its novelty is over 0.5.

        Returns
        -------
        ndarray of shape (windows,)

        Examples
        --------
        >>> labels = model.predict(X_new, unknown=True)
        """
        return self._predictions(X, smooth, unknown).labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy on the windows that have a label.

        Parameters
        ----------
        X : array of shape (windows, channels, time)
        y : array of shape (windows,)
            A window labelled "" is left out, as in `fit`.
        sample_weight : array of shape (windows,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> model.score(X, y)
        """
        predicted = self.predict(X)
        labels = check_labels(y, "y", len(predicted))
        if not (is_labelled := labels != "").any():
            raise HardaError("y has no label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labelled]
        return float(accuracy_score(labels[is_labelled], predicted[is_labelled], sample_weight=weights))

    def novelty(self, X: Any) -> np.ndarray:
        """Say how unlike every class each window is.

        Parameters
        ----------
        X : array of shape (windows, channels, time)

        Returns
        -------
        ndarray of shape (windows,)
            From 0 to 1, where higher is more novel.

        Examples
        --------
        >>> is_novel = model.novelty(X_new) > 0.5
        """
        return self._predictions(X).novelty

    def embed(self, X: Any) -> np.ndarray:
        """Give the members' features, joined as one vector of unit length for each window.

        Parameters
        ----------
        X : array of shape (windows, channels, time)

        Returns
        -------
        ndarray of shape (windows, features)

        Examples
        --------
        >>> similarity = model.embed(X_new) @ model.embed(X).T
        """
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
        """Label raw recordings, as `harda predict` does.

        Parameters
        ----------
        recording : path or DataFrame
            One recording, or a folder of them.
        smooth : bool
            Smooth the predictions over time.
        unknown : bool
            Call a window "unknown" if its novelty is over 0.5.
        **options
            Those of `harda.read_recording`.

        Returns
        -------
        Timeline

        Examples
        --------
        >>> model.timeline("recordings/ben", smooth=True).segments
        """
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

        Examples
        --------
        >>> detector = harda.Adapter(events=["sit"], channels=model.spec_.channels, rate_hz=50, stride=50).fit(X, y)
        >>> detector.events("recordings/ben/monday")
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
        """Make a stream, which labels live samples as they arrive. This model stays as it is.

        Parameters
        ----------
        smooth : bool
            Smooth the predictions, from the past alone.
        stride : int, optional
            The samples from one window to the next, in place of the model's.
        max_gap : float, optional
            The longest loss of samples to bridge, in seconds. By default it is 0.25.
        units : dict, optional
            The device's units where they are not the model's, such as `{"acc": "m/s2"}`.
        input_rate : float or "auto", optional
            The device's rate in Hz where it is not the model's. "auto" measures it on the first window's stamps.
        unknown : bool
            Call a window "unknown" if its novelty is over 0.5.
        adapt : bool
            Learn the wearer as samples come, by those steps of `calibrate` that change no weights.

        Returns
        -------
        Stream

        Examples
        --------
        >>> predictions = model.stream(adapt=True).push(samples)
        """
        check_is_fitted(self)
        cutter = Cutter(self.info_, stride, max_gap, units, input_rate)
        return Stream(self, cutter, smooth, unknown, fitting.steps_of("auto", self.model_) if adapt else ())

    def export(self, path: str | Path, *, force: bool = False, prefix: str = "harda") -> float | None:
        """Write the model, from raw windows to `predict_proba`, as ONNX or as C.

        Parameters
        ----------
        path : path
            A name that ends in .onnx gives one ONNX file. One that ends in .c gives C99 with a header beside it, and
            needs a model from `shrink`.
        force : bool
            Replace an earlier export.
        prefix : str
            What the names in C begin with, so that two models can be linked into one program.

        Returns
        -------
        float or None
            How far the export's probabilities differ from the model's, or None if no C compiler could check that.

        Examples
        --------
        >>> model.export("model.onnx")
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

        Returns
        -------
        Adapter

        Examples
        --------
        >>> labels = model.calibrate(X_new).predict(X_new)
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
        """Calibrate with these labels, but keep the facts of this model's own training in `training_`.

        Parameters
        ----------
        X_target, y_target, steps, new_classes
            As for `calibrate`.

        Returns
        -------
        Adapter

        Examples
        --------
        >>> model.with_target_labels(X_new, ["walk"] + [""] * (len(X_new) - 1))
        """
        taught = self.calibrate(X_target, steps, y_target=y_target, new_classes=new_classes)
        taught.training_ = fitting.continued(self.training_, taught.training_)
        return taught

    def suggest(self, X_target: Any, count: int = 20) -> np.ndarray:
        """Choose the windows that are most worth a label. No two of them overlap.

        Parameters
        ----------
        X_target : array of shape (windows, channels, time)
        count : int
            The most that are wanted.

        Returns
        -------
        ndarray of int
            Their rows in `X_target`, the best first.

        Examples
        --------
        >>> rows = model.suggest(X_new, count=6)
        """
        check_is_fitted(self)
        if not (isinstance(count, Integral) and count >= 1):
            raise HardaError(f"count is {count!r}. Ask for one window or more.")
        return suggestions(self.model_, self._target(X_target), count)

    def shrink(
        self, X_target: Any, X_source: Any = None, *, steps: int | None = None, accept_loss: bool = False
    ) -> Self:
        """Distil this model into one tiny network for a wearer, which can be exported as C.

        Parameters
        ----------
        X_target : array of shape (windows, channels, time)
            The wearer's windows. The student would forget an activity that they lack, which is an error.
        X_source : array of shape (windows, channels, time), optional
            The source's windows, which stand in for such activities.
        steps : int, optional
            The length of training.
        accept_loss : bool
            Go on although the student will forget activities.

        Returns
        -------
        Adapter
            The student. Its `training_["shrunk"]` has its size, and its agreement with this model.

        Examples
        --------
        >>> small = model.shrink(X_new, X)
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
        """Make a copy with all of the target's normalisation and batch-norm statistics (AdaBN).

        This is a baseline. Nothing guards it against a target that lacks activities.

        Parameters
        ----------
        X_target : array of shape (windows, channels, time)

        Returns
        -------
        Adapter

        Examples
        --------
        >>> baseline = model.with_target_statistics(X_new)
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
        """Write a run folder, which `harda.load` and the commands open.

        Parameters
        ----------
        run : path
        force : bool
            Replace an earlier run there.

        Examples
        --------
        >>> model.save("copy")
        """
        check_is_fitted(self)
        remedy = "Pass force=True to replace it, or choose another folder."
        with folder.claimed(Path(run), force, remedy), folder.replacing(Path(run)) as new:
            self.save_model(new / folder.MODEL)
            folder.write_config(new, self.settings_)
            folder.write_metrics(new, self.training_)
            write_report(new / folder.REPORT, self.info_, self.settings_, self.training_)

    def save_model(self, path: str | PathLike) -> None:
        """Write the model file alone."""
        save_model(Path(path), self.model_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _checked(steps: Any) -> int | None:
    if not (steps is None or (isinstance(steps, Integral) and int(steps) >= 1)):
        raise HardaError("steps must be a whole number from 1 up. Labels are passed by name, as y_target=.")
    return None if steps is None else int(steps)


def load(run: str | PathLike, backbone: str | Backbone | None = None) -> Adapter:
    """Open a run folder, or its model file.

    Parameters
    ----------
    run : path or Run
    backbone : str, class or nn.Module, optional
        A model file holds no code, so pass a backbone of your own again.

    Returns
    -------
    Adapter
        The fitted model.

    Examples
    --------
    >>> model = harda.load("shipped")
    """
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
