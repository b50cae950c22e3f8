"""Every setting of harda, with its type and its default."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from harda.errors import HardaError

Modality = Literal["imu", "csi", "image"]


def split_commas(value: Any) -> Any:
    """Text such as "a,b" as a list, as on the command line. Anything else stays as it is."""
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(split_commas), Field(min_length=1)]


def _split_pairs(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [[side.strip() for side in pair.split("=")] for pair in value.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("write it as NAME=VALUE with commas between, such as acc=m/s2,gyro=deg/s or subject=7")
    return dict(pairs)


Pairs = Annotated[dict[str, str], BeforeValidator(_split_pairs)]  # or text such as "acc=g,gyro=deg/s"


def _to_seconds(value: object) -> object:
    if isinstance(value, str) and (found := re.fullmatch(r"([\d.]+) *(ms|s|min)", value.strip().lower())):
        return float(found[1]) * {"ms": 1e-3, "s": 1, "min": 60}[found[2]]
    return value


Seconds = Annotated[PositiveFloat, BeforeValidator(_to_seconds)]  # a number, or text such as "2s" or "800ms"


_HOURS = {"min": 1 / 60, "minute": 1 / 60, "h": 1, "hr": 1, "hour": 1, "d": 24, "day": 24, "week": 168}


def _to_hourly(value: object) -> object:
    if not isinstance(value, str):
        return value
    found = re.fullmatch(rf"(\d*\.?\d+)(?:(?:/|per|an?)({'|'.join(_HOURS)}))?", value.lower().replace(" ", ""))
    if not found:
        raise ValueError("give a number and a time, such as 20/hour, 2/day or 1/week")
    return float(found[1]) / _HOURS[found[2] or "hour"]


PerHour = Annotated[PositiveFloat, BeforeValidator(_to_hourly)]  # a number, or text such as "2/day"


def as_rate(per_hour: float) -> str:
    """In words: 20 an hour, or for 0.5, 12 a day."""
    return f"{round(per_hour, 1):g} an hour" if per_hour >= 1 or not per_hour else f"{24 * per_hour:.2g} a day"


def _as_names(value: Any) -> Any:
    """Classes may be numbers, and come in any sequence."""
    if isinstance(value, str):
        return split_commas(value)
    return [str(each) for each in value] if isinstance(value, Iterable) else [str(value)]


ClassNames = Annotated[tuple[str, ...], BeforeValidator(_as_names), Field(min_length=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def unknown_key(key: str, known: Sequence[str]) -> str:
    """What to tell a user who wrote `key`."""
    close = difflib.get_close_matches(key.rpartition(".")[2].lower(), known, n=1)
    return f"unknown key {key!r}. " + (f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(known)}.")


class Settings(Strict):
    """How one model is trained. What is None is chosen from the backbone and the size of the source.

    A method's own settings are a table under its name, such as `iimt`, which `harda.methods` checks.
    """

    model_config = ConfigDict(extra="allow")

    method: str = "iimt"  # the loss: one of harda's methods, or file.py:Class
    backbone: str | None = None  # one of harda's, or file.py:Class; by default the data set's
    recipe: str = "auto"  # the members and the steps that adapt them: `auto`, `paper`, or a TOML file
    seed: Annotated[NonNegativeInt, Field(lt=2**63)] = 0  # it decides all that is random
    # The steps of each member's training on the source; later training takes a share of this number.
    steps: Annotated[PositiveInt, Field(le=10_000_000)] | None = None
    # How many of the recipe's members are trained; by default, as many as are affordable.
    members: PositiveInt | None = None
    # The windows that one step takes from each domain; by default the backbone's.
    batch_size: Annotated[int, Field(ge=2, le=65_536)] | None = None
    learning_rate: PositiveFloat | None = None  # of AdamW, at its peak; by default the backbone's
    weight_decay: NonNegativeFloat = 0.01  # of AdamW
    scaling_sd: NonNegativeFloat = 0.1  # training multiplies each channel by a gain with this standard deviation
    flip: bool = False  # whether training mirrors images at random, which is wrong for digits
    frontend: str | None = None  # a front end for every member, in place of the recipe's
    events: ClassNames | None = None  # the classes that are events, or "all" for every class but Null
    false_alarms: PerHour | None = None  # the most that are wanted, such as "2/day"; by default the best F1 decides
    device: str = "auto"  # `cpu`, `cuda`, `cuda:N` or `mps`; `auto` takes CUDA where there is one, and never MPS
    # The backbone's numbers in training; `auto` takes bfloat16 where the hardware has it.
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: NonNegativeFloat = 30.0  # how often training saves its state

    @model_validator(mode="after")
    def _others_are_tables(self) -> Self:
        for key, value in self.tables.items():
            if not isinstance(value, Mapping | BaseModel):
                raise ValueError(unknown_key(key, list(type(self).model_fields)))
        return self

    @property
    def tables(self) -> dict[str, Any]:
        return self.model_extra or {}


def _one_complaint(remedy: str) -> WrapValidator:
    """For a setting with several forms, of which pydantic would speak only of the first."""

    def validate(value: object, usual: ValidatorFunctionWrapHandler) -> Any:
        try:
            return usual(value)
        except ValidationError:
            raise ValueError(remedy) from None

    return WrapValidator(validate)


# Of each class, how many of the target's train windows give their labels.
LabelCount = Annotated[NonNegativeInt | Literal["all"], _one_complaint("give a number of windows, or all")]
Folds = Annotated[Literal[0] | Annotated[int, Field(ge=2)], _one_complaint("give 2 or more, or 0 for no estimate")]


def check_label_count(count: int | str | None) -> LabelCount | None:
    """The option `--target-labels`. 0 hands over none, whatever a file of settings says."""
    if count is None:
        return None
    text = str(count).lower()
    if text != "all" and not (text.isdecimal() and len(text) < 10):
        raise HardaError(f"--target-labels {count} is not valid. Give a number of windows for each class, or all.")
    return "all" if text == "all" else int(text)


class SourceSettings(Settings):
    """A run's `config.toml`: the settings and the data they were used on."""

    data: str | None = None  # the data set; by default the one file in data/ that has the domains
    source: Names  # the labelled domains, or "all"


class TrainSettings(SourceSettings):
    """Of `harda train`."""

    method: str = "source-only"
    folds: Folds = 3  # the groups of sources that are held out in turn; 0 for no estimate


class RunSettings(SourceSettings):
    """Of `harda adapt`."""

    target: str  # the domain to adapt to
    target_labels: LabelCount | None = None  # how many of the target's labels of each class are learned from, or "all"
    new_classes: Names | None = None  # the given labels that are to become new classes


class DatasetPreset(Strict):
    """How recordings become windows, and the backbone that suits them."""

    backbone: str = "cnn"
    modality: Modality | None = None
    window_seconds: PositiveFloat | None = None  # None: the data arrives as windows
    stride_seconds: PositiveFloat | None = None
    # "last": the label of the last sample. "all": the label that every sample has. A share: the label of more than it.
    label: Literal["last", "all"] | Annotated[float, Field(ge=0.5, lt=1)] = "last"
    drop_unlabelled: bool = False
