"""harda's public face: a scikit-learn classifier that adapts to an unlabelled target."""

import copy
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from harda.configs import check
from harda.configs.schema import Settings
from harda.data.validation import check_windows
from harda.data.windows import WindowArray, WindowSpec, follows
from harda.errors import HardaError
from harda.files import refuse_existing
from harda.inference import folder
from harda.inference.calibrate import STEPS, calibrate
from harda.inference.inputs import read_for_model
from harda.inference.profile import Profile
from harda.inference.saved import ModelInfo, load_model, save_model
from harda.inference.smoothing import Smoother, count_transitions
from harda.inference.stream import Stream
from harda.inference.timeline import Timeline, make_timeline
from harda.methods import Method, find_method
from harda.models import find_backbone
from harda.models.network import Backbone
from harda.training.domains import Source, Target
from harda.training.fit import fit
from harda.training.member import Job
from harda.training.statistics import adopt_statistics

_NAMED_SETTINGS = ("method", "backbone", "recipe", "steps", "batch_size", "learning_rate", "device")
_SIGNAL_FACTS = ("channels", "units", "rate_hz", "stride", "modality")


class Adapter(ClassifierMixin, BaseEstimator):
    """Classifies windows of shape (windows, channels, time) from a domain that has no labels.

    Parameters
    ----------
    method : the loss, by name or as a subclass of `harda.methods.Method`.
    backbone : the encoder, by name; or an `nn.Module` from (batch, channels, time) to (batch, features), which is
        copied; or a class that builds one from the input's shape.
    recipe : "auto" or "paper": the front end, augmentation, sampling and ensemble.
    channels, units, rate_hz, stride, modality : what is known of the signal. Names are like `acc_x`, the stride is
        in samples, and the modality is "imu", "csi" or "image".
    steps, batch_size, learning_rate : by default chosen from the backbone and the size of the source.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps", for training. Prediction runs on the CPU.
    options : any other key of a run's config.toml, such as `{"iimt": {"target_weight": 0.5}}`.
    random_state : the seed; None draws one.
    verbose : show progress on standard error.

    Attributes
    ----------
    classes_ : the source's labels, sorted, in the order of `predict_proba`'s columns.
    settings_ : every setting, with the defaults that were chosen.
    spec_ : the shape of a window, and what is known of its signal.
    training_ : steps, seconds, what the recipe chose, and the loss terms over time.
    """

    # With metadata routing on, a Pipeline hands X_target over without a call to set_fit_request.
    __metadata_request__fit: ClassVar = {"X_target": True}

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
        device: str = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: int | None = 0,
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
        self.device = device
        self.options = options
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_settings(cls, settings: Settings, spec: WindowSpec) -> Self:
        """An unfitted adapter with the settings of a config.toml, for the windows of a data set."""
        values = settings.model_dump(include=set(Settings.model_fields))
        named = {name: values.pop(name) for name in _NAMED_SETTINGS}
        facts = {name: getattr(spec, name) for name in _SIGNAL_FACTS}
        return cls(**named, **facts, random_state=values.pop("seed"), options=values)

    def fit(
        self, X: Any, y: Any, X_target: Any = None, domains: Any = None, checkpoints: str | Path | None = None
    ) -> Self:
        """Learn from the labelled windows `X` and the unlabelled `X_target`; without those, from the source only.

        `domains` names each window's source where there are several, so that each is standardised by itself.
        With `checkpoints`, state is saved in that folder as training goes, and a later call goes on from it.
        """
        windows = check_windows(X, "X", channels=self.channels, images=self.modality == "image")
        facts = {name: getattr(self, name) for name in _SIGNAL_FACTS}
        spec = check(WindowSpec, {"shape": windows.shape[1:], **facts}, "Adapter")
        classes, labels = _encode(y, "y", len(windows))
        if len(classes) < 2:
            raise HardaError(f"The source has only the class {classes.tolist()[0]!r}. Training needs two or more.")
        sources = np.zeros_like(labels) if domains is None else _encode(domains, "domains", len(windows))[1]
        target = None if X_target is None else Target(_check_target(X_target, spec))

        settings = self._settings()
        method = find_method(self.method) if isinstance(self.method, str) else self.method
        if not (isinstance(method, type) and issubclass(method, Method)):
            raise HardaError(f"The method {settings.method} must be a subclass of harda.methods.Method.")
        if target is None and method.adapts:
            settings, method = settings.model_copy(update={"method": "source-only"}), find_method("source-only")
        backbone = self.backbone
        if backbone is None or isinstance(backbone, str):
            backbone = find_backbone(str(settings.backbone))

        job = Job(Source(windows, labels, sources), target if method.adapts else None, spec, method, backbone)
        trained = fit(job, settings, Path(checkpoints) if checkpoints else None, self.verbose)
        transitions = count_transitions(labels, follows(windows, spec.stride), len(classes))
        self.model_ = trained.model
        self.info_ = ModelInfo(
            spec=spec,
            classes=classes.tolist(),
            shares=(np.bincount(labels) / len(labels)).tolist(),
            frontends=trained.frontends,
            settings=trained.settings,
            profile=Profile.of(job.target.windows if job.target else windows),
            transitions=None if transitions is None else transitions.tolist(),
        )
        self.training_ = trained.summary
        return self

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
        check_is_fitted(self)
        windows = _check_like(X, "X", self.spec_)
        probabilities = self.model_.probabilities(windows)
        return self._smoother().smooth(probabilities, follows(windows, self.spec_.stride)) if smooth else probabilities

    def predict(self, X: Any, smooth: bool = False) -> np.ndarray:
        best = self.predict_proba(X, smooth).argmax(axis=1)
        return self.classes_[best]

    def _smoother(self) -> Smoother:
        if self.info_.transitions is None:
            raise HardaError(
                "This model cannot smooth: its source's windows had no order in time. Train it with a stride."
            )
        return Smoother(np.array(self.info_.transitions))

    def timeline(self, recording: str | Path | pd.DataFrame, smooth: bool = False, **options: Any) -> Timeline:
        """Label a raw recording, or a folder of them. The options are those of `harda.read_recording`."""
        check_is_fitted(self)
        warnings: list[str] = []
        recordings = read_for_model(recording, self.info_, options, warnings)
        return make_timeline(recordings, self.info_, lambda windows: self.predict_proba(windows, smooth), warnings)

    def stream(self, smooth: bool = False, stride: int | None = None, max_gap: float | None = None) -> Stream:
        """For live samples. Smoothing uses only the past; `max_gap` is the longest loss to bridge, in seconds."""
        check_is_fitted(self)
        if self.spec_.modality == "image" or (stride is not None and stride < 1):
            raise HardaError("A stream needs a model of time series, and a stride of at least one sample.")
        smoother = self._smoother() if smooth else None
        return Stream(self.model_, self.spec_, self.classes_, stride or self.spec_.usual_stride, smoother, max_gap)

    def export(self, path: str | Path, *, force: bool = False) -> float:
        """Write one ONNX file from raw windows to `predict_proba`, and return how far it differs from this model."""
        from harda.inference.export import export_onnx

        check_is_fitted(self)
        refuse_existing(Path(path), force)
        return export_onnx(Path(path), self.model_, self.info_)

    def calibrate(self, X_target: Any, steps: int | None = None) -> Self:
        """A copy of this model, adapted to unlabelled windows without the source. They should hold every activity."""
        check_is_fitted(self)
        windows, calibrated = _check_target(X_target, self.spec_), copy.copy(self)
        calibrated.model_, trusted, calibrated.training_ = calibrate(
            self.model_, self.info_, windows, steps or STEPS, str(self.device), self.verbose
        )
        if trusted == 1:
            calibrated.info_ = self.info_.model_copy(update={"profile": Profile.of(windows)})
        return calibrated

    def with_target_statistics(self, X_target: Any) -> Self:
        """A copy of this model with the normalisation and batch-norm statistics of `X_target`, and no training."""
        check_is_fitted(self)
        windows, adapted = _check_target(X_target, self.spec_), copy.deepcopy(self)
        for network in adapted.model_.networks:
            adopt_statistics(network, windows)
        return adapted

    def save(self, run: str | Path, *, force: bool = False) -> None:
        """Write the run folder that `harda.load` opens. `force` replaces an earlier run there."""
        from harda.report.run import write_report  # predicting should not wait for matplotlib

        check_is_fitted(self)
        run = Path(run)
        folder.refuse_taken(run, force, "Pass force=True to replace it, or choose another folder.")
        folder.clear(run)
        self.save_model(run / folder.MODEL)
        folder.write_config(run, self.settings_)
        folder.write_metrics(run, self.training_)
        write_report(run / folder.REPORT, self.info_, self.settings_, self.training_)

    def save_model(self, path: Path) -> None:
        """Write the model file alone."""
        # How often state was saved does not shape the model, so it must not change the file.
        settings = self.settings_.model_copy(update={"checkpoint_seconds": Settings().checkpoint_seconds})
        save_model(path, self.model_, self.info_.model_copy(update={"settings": settings}))

    def _settings(self) -> Settings:
        named = {name: getattr(self, name) for name in _NAMED_SETTINGS}
        named["seed"] = secrets.randbelow(2**32) if self.random_state is None else self.random_state
        for name in sorted(named.keys() & dict(self.options or {})):
            argument = "random_state" if name == "seed" else name
            raise HardaError(f"Adapter: {name!r} does not belong in options. Pass it as {argument}=...")
        named["method"], named["device"] = _name(self.method), str(self.device)
        default = "small" if self.modality == "image" else "cnn"
        named["backbone"] = _name(self.backbone) if self.backbone is not None else default
        return check(Settings, {**(self.options or {}), **named}, "Adapter")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def load(run: str | Path, backbone: str | Backbone | None = None) -> Adapter:
    """Open a run folder, or its model file, as a fitted `Adapter`. Pass `backbone` if it was your own."""
    path = Path(run) if Path(run).is_file() else Path(run) / folder.MODEL
    model, info = load_model(path, find_backbone(backbone) if isinstance(backbone, str) else backbone)
    adapter = Adapter.from_settings(info.settings, info.spec).set_params(device="auto")
    if backbone is not None:
        adapter.backbone = backbone
    metrics = folder.read_metrics(path.parent) if path.name == folder.MODEL else {}
    adapter.model_, adapter.info_ = model, info
    adapter.training_ = {key: value for key, value in metrics.items() if key not in ("scores", "test_windows")}
    return adapter


def _name(choice: object) -> str:
    if isinstance(choice, str):
        return choice
    return str(getattr(choice, "__name__", type(choice).__name__))


def _check_like(X: Any, name: str, spec: WindowSpec) -> WindowArray:
    return check_windows(X, name, spec.shape, images=spec.modality == "image")


def _check_target(X_target: Any, spec: WindowSpec) -> WindowArray:
    windows = _check_like(X_target, "X_target", spec)
    if len(windows) < 2:
        raise HardaError("The target has a single window. Adapting needs more: a few minutes of its activities.")
    return windows


def _encode(values: Any, name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, sorted, and each value's place among them."""
    values = np.asarray(values)
    if values.shape not in ((count,), (count, 1)):
        raise HardaError(f"{name} has shape {values.shape}. Give one value for each of the {count} windows of X.")
    if pd.isna(values).any():
        raise HardaError(f"{name} holds NaN or None. Remove those windows from X, or pass them as X_target.")
    if values.dtype.kind == "f" and type_of_target(values) == "continuous":
        raise HardaError(f"{name} holds fractions. Give names or integers.")
    return np.unique(values.ravel(), return_inverse=True)
