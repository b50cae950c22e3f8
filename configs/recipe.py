"""The schema of a recipe: which networks a model has, and the stages that each goes through."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from harda.configs import PRESETS, check, read_toml
from harda.configs.schema import Modality, Names, Strict
from harda.errors import HardaError

Share = Annotated[float, Field(ge=0, lt=1)]
Augmentations = dict[str, dict[str, float | int | bool]]  # by name and in order, each with its arguments

_BY_MODALITY: dict[str, dict[Modality | None, str]] = {
    "auto": {None: "worn", "imu": "worn", "csi": "wifi", "image": "images"},
    "paper": {None: "paper", "imu": "paper", "csi": "paper-wifi", "image": "paper-images"},
}


class BatchSettings(Strict):
    """How a member's batches are made."""

    # Random changes of the raw windows, in order, each with its arguments.
    augment: Augmentations = {}  # noqa: RUF012
    target_augment: Augmentations | None = None  # in its place for the target, whose axes are already the wearer's
    balance: NonNegativeFloat = 0.0  # at 0, every window of the source is drawn equally often; at 1, every class is
    smoothing: Share = 0.0  # of each label, the share that is spread over all classes
    dropout: Share = 0.0  # of the standardised inputs, the share that is set to zero
    copies: NonNegativeInt = 0  # for a costly front end: this many augmented copies are made once, and drawn from


class Member(BatchSettings):
    """One network of a model. A model file stores this, and rebuilds the network from it."""

    frontend: str = "raw"
    backbone: str = "cnn"
    arguments: dict[str, Any] = {}  # noqa: RUF012 (the backbone's)
    most_steps: PositiveInt | None = None  # in place of the run's steps where those are more, for a costly backbone

    @property
    def name(self) -> str:
        return f"{self.frontend}, {self.backbone}"


class Entry(BatchSettings):
    """A member as a recipe writes it, before the windows and the run's settings are known."""

    frontend: Names = ("raw",)  # the first that suits the windows; if none does, the member is left out
    backbone: str | None = None  # in place of the run's
    # For each backbone that the member may get, its arguments, such as `cnn = { course = true }`.
    arguments: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    # What happens to this network, in order. The first is `source` or `method`. In a recipe with `adaptation` the
    # default is `source` alone, and later stages run at the step `member-stages`.
    stages: tuple[str | dict[str, Any], ...] = Field(("method", "statistics"), min_length=1)


class Recipe(Strict):
    # The most useful first, since a costly run keeps only the first few.
    members: tuple[Entry, ...] = Field(min_length=1)
    adaptation: tuple[str | dict[str, Any], ...] = ()  # the steps, each a name or a table with a name and fields
    sharpen: bool = False  # sharpen the members' mean, which suits members that train with `smoothing`


def is_own_recipe(name: str) -> bool:
    return name.lower().endswith(".toml")


def find_recipe(name: str, modality: Modality | None) -> Recipe:
    """`auto` or `paper` for this modality, or a user's TOML file."""
    if is_own_recipe(name):
        return read_recipe(Path(name), modality)
    if name not in _BY_MODALITY:
        raise HardaError(f"Unknown recipe {name!r}. Choose from {', '.join(_BY_MODALITY)}, or give a TOML file.")
    return read_recipe(PRESETS / "recipes" / f"{_BY_MODALITY[name][modality]}.toml")


def read_recipe(path: Path, modality: Modality | None = None) -> Recipe:
    """The table `every_member` holds the keys that a member does not give itself.

    A recipe that lists only steps has the members of `auto`. `survey = true` stands for the steps of `auto`, with
    `member-stages` in place of `train`. With neither that nor `adaptation`, the stages get the target as it comes.
    """
    if not path.is_file():
        raise HardaError(f"There is no recipe file {path}.")
    values = read_toml(path)
    if "levels_say" in values:
        raise HardaError(f"{path}: levels_say is gone, since the step prototypes does its work. Leave it out.")
    if "adaptation" in values and not values.keys() & {"members", "every_member"}:
        auto = find_recipe("auto", modality)
        members = [member.model_copy(update={"stages": ("source",)}) for member in auto.members]
        return check(Recipe, dict(auto) | values | {"members": members}, path)
    common, members = values.pop("every_member", {}), values.get("members", [{}])
    if not (isinstance(members, list) and all(isinstance(each, dict) for each in [common, *members])):
        raise HardaError(f"{path}: write each member under [[members]], and what they share under [every_member].")
    if "adaptation" in values:
        common.setdefault("stages", ["source"])
    if values.pop("survey", False) and "adaptation" not in values:
        values["adaptation"] = _around_member_stages(find_recipe("auto", "csi" if modality == "csi" else "imu"))
    entries = [check(Entry, common | each, f"{path}, member {number}") for number, each in enumerate(members, 1)]
    return check(Recipe, values | {"members": entries}, path)


def step_name(written: str | dict[str, Any]) -> str:
    return written if isinstance(written, str) else str(written.get("name", ""))


def _around_member_stages(recipe: Recipe) -> list[str | dict[str, Any]]:
    """Its steps, with the members' own stages in place of its training. Those start from the source's members."""
    names = list(map(step_name, recipe.adaptation))
    before, after = recipe.adaptation[: names.index("reset-members")], recipe.adaptation[names.index("train") + 1 :]
    after = tuple(
        step | {"only": None} if step_name(step) == "prototypes" and isinstance(step, dict) else step for step in after
    )
    return [*before, {"name": "reset-members", "least_agreement": 0}, "member-stages", *after]
