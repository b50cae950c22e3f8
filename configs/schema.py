"""Every setting of harda, with its type and its default."""

import re
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

Modality = Literal["imu", "csi", "image"]


def _split_commas(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas), Field(min_length=1)]


def _to_seconds(value: object) -> object:
    if isinstance(value, str) and (found := re.fullmatch(r"([\d.]+) *(ms|s|min)", value.strip().lower())):
        return float(found[1]) * {"ms": 1e-3, "s": 1, "min": 60}[found[2]]
    return value


Seconds = Annotated[PositiveFloat, BeforeValidator(_to_seconds)]  # a number, or text such as "2s" or "800ms"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class IIMTSettings(Strict):
    alpha: PositiveFloat = 0.75  # of the Beta distribution that mixing weights come from
    views: PositiveInt = 2  # K
    temperature: PositiveFloat = 0.5  # T
    inter_mixup: bool = True  # false: no mixing across domains, so the adversary sees unmixed samples
    inter_weight: NonNegativeFloat = 1.0
    domain_weight: NonNegativeFloat = 1.0
    feature_weight: NonNegativeFloat = 1.0
    source_weight: NonNegativeFloat = 1.0
    target_weight: NonNegativeFloat = 1.0  # reached at the last step, from 0


class VADASettings(Strict):
    """For VADA and DIRT-T. The weights and the radius are those of Shu et al. 2018."""

    domain_weight: NonNegativeFloat = 0.01
    source_weight: NonNegativeFloat = 1.0  # of the source's virtual adversarial term
    target_weight: NonNegativeFloat = 0.01  # of the target's entropy and virtual adversarial term
    radius: PositiveFloat = 3.5  # for an input of 32 x 32 x 3 values; it scales with the root of their number
    teacher_weight: NonNegativeFloat = 0.01
    teacher_share: Annotated[float, Field(gt=0, lt=1)] = 0.25  # of the steps, for DIRT-T's second stage
    teacher_renewal: Annotated[float, Field(gt=0, le=1)] = 1 / 16  # of the steps: 5,000 of the published 80,000


class Settings(Strict):
    """How one model is trained. What is None is chosen from the backbone and the size of the source."""

    method: str = "iimt"
    backbone: str | None = None
    recipe: Literal["auto", "paper"] = "auto"
    seed: Annotated[NonNegativeInt, Field(lt=2**63)] = 0
    steps: Annotated[PositiveInt, Field(le=10_000_000)] | None = None
    members: PositiveInt | None = None  # how many of the recipe's to train
    batch_size: Annotated[int, Field(ge=2, le=65_536)] | None = None
    learning_rate: PositiveFloat | None = None
    weight_decay: NonNegativeFloat = 0.01
    scaling_sd: NonNegativeFloat = 0.1  # of time series
    flip: bool = False  # of images; wrong for digits
    frontend: str | None = None  # in place of the recipe's
    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: NonNegativeFloat = 30.0
    iimt: IIMTSettings = IIMTSettings()
    vada: VADASettings = VADASettings()


class RunSettings(Settings):
    """A run's `config.toml`: the settings and the data they were used on."""

    data: str | None = None
    source: Names
    target: str


class DatasetPreset(Strict):
    """How recordings become windows, and the backbone that suits them."""

    backbone: str = "cnn"
    modality: Modality | None = None
    window_seconds: PositiveFloat | None = None  # None: the data arrives as windows
    stride_seconds: PositiveFloat | None = None
    # "last": the label of the last sample. "all": the label that every sample has. A share: the label of more than it.
    label: Literal["last", "all"] | Annotated[float, Field(ge=0.5, lt=1)] = "last"
    drop_unlabelled: bool = False
