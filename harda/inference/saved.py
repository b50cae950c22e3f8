"""The model file: weights, and in its metadata all that inference needs. docs/formats.md gives the layout."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from harda.configs.recipe import Member
from harda.configs.schema import Settings, Strict
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.files import write_whole
from harda.frontends import FRONTENDS
from harda.inference.profile import Profile
from harda.methods import METHODS, find_method, table_owners, with_options
from harda.models import BACKBONES
from harda.models.ensemble import Model
from harda.models.landmarks import Landmarks
from harda.models.levels import Levels
from harda.models.network import Backbone, Network

FORMAT_VERSION = 2


class ModelInfo(Strict):
    spec: WindowSpec
    classes: tuple[bool | int | float | str, ...]
    shares: tuple[float, ...]  # of the classes, in the source
    members: tuple[Member, ...]
    settings: Settings
    profile: Profile  # of the target, or with none, of the source
    transitions: tuple[tuple[float, ...], ...] | None  # of the smoother; None where the source had no order in time
    given_labels: int = 0  # how many of a target's windows it has learned from with their labels


def save_model(path: Path, model: Model, info: ModelInfo) -> None:
    tensors = {name: x.clone(memory_format=torch.contiguous_format) for name, x in model.state_dict().items()}
    facts = info.model_dump(mode="json")
    header = {"format_version": FORMAT_VERSION, "sha256": _digest(facts, tensors), "info": facts}
    write_whole(path, save(tensors, {"harda": json.dumps(header)}))


def load_model(path: Path, backbone: Backbone | None = None) -> tuple[Model, ModelInfo]:
    """Rebuild a model. A file can name only harda's own modules, so a user's backbone must be passed in."""
    info, tensors = read_model(path)
    name = info.settings.backbone
    if backbone is None and name not in BACKBONES:
        raise HardaError(
            f"{path} was trained with your own backbone, {name}, and a model file holds no code. "
            "Pass it: harda.load(run, backbone=...), or --backbone file.py:Class."
        )
    with torch.random.fork_rng([]):
        networks = [
            Network.of(member, info.spec, len(info.classes), backbone if member.backbone == name else None)
            for member in info.members
        ]
    model = Model(networks, turn=tensors["turn"].numpy() if "turn" in tensors else None)
    model.sharpening, model.levels_say = tensors.get("sharpening"), tensors.get("levels_say")
    for part, kind in (("landmarks", Landmarks), ("levels", Levels)):
        own = {name.removeprefix(f"{part}."): x for name, x in tensors.items() if name.startswith(f"{part}.")}
        setattr(model, part, kind(**own) if own else None)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise HardaError(f"The weights in {path} do not fit this backbone. It was trained with {name}.") from error
    return model, info


def read_model(path: Path) -> tuple[ModelInfo, dict[str, Tensor]]:
    if not path.is_file():
        raise HardaError(f"There is no model at {path}. Pass the folder of a finished `harda train` or `adapt` run.")
    damaged = HardaError(f"{path} is damaged, or no harda model. Copy it again from where it was trained.")
    newer = HardaError(f"{path} is from a newer harda. Upgrade harda to open it.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["harda"])
            # Copies, since these are views of a file that may be written over.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (it is no dict)
        too_new = header["format_version"] > FORMAT_VERSION
        whole = too_new or header["sha256"] == _digest(header["info"], tensors)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if too_new or not whole:
        raise newer if too_new else damaged
    try:
        info = ModelInfo.model_validate(
            _from_format_1(header["info"]) if header["format_version"] == 1 else header["info"]
        )
        if info.settings.method in METHODS and info.settings.tables.keys() <= table_owners().keys():
            settings = with_options(info.settings, find_method(info.settings.method))
            info = info.model_copy(update={"settings": settings})
    except ValueError as error:
        raise newer from error
    for member in info.members:
        if member.frontend not in FRONTENDS or member.backbone not in (*BACKBONES, info.settings.backbone):
            raise newer
    return info, tensors


def format_of(path: Path) -> int:
    """The format version of a model file that has been read."""
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["harda"])["format_version"]


def _from_format_1(facts: dict[str, Any]) -> dict[str, Any]:
    """There, members differed only in their front ends."""
    members = [{"frontend": name, "backbone": facts["settings"]["backbone"]} for name in facts["frontends"]]
    return {key: value for key, value in facts.items() if key != "frontends"} | {"members": members}


def _digest(facts: object, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
