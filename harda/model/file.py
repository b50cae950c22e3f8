"""The model file: weights, and in its metadata all that inference needs. docs/formats.md gives the layout."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from harda.configs.schema import Settings
from harda.errors import HardaError
from harda.files import write_whole
from harda.frontends import FRONTENDS
from harda.methods import METHODS, find_method, table_owners, with_options
from harda.model.channel_classifier import ChannelClassifier
from harda.model.ensemble import Model
from harda.model.info import ModelInfo
from harda.model.migrations import migrated
from harda.model.novelty import NoveltyPrototypes
from harda.networks import BACKBONES
from harda.networks.network import Backbone, Network

FORMAT_VERSION = 3
_PARTS = {"novelty": NoveltyPrototypes, "channel_classifier": ChannelClassifier}


def save_model(path: Path, model: Model) -> None:
    tensors = {name: x.clone(memory_format=torch.contiguous_format) for name, x in model.state_dict().items()}
    facts = model.info.model_dump(mode="json")
    # How often state was saved does not shape the model, so it must not change the file.
    facts["settings"]["checkpoint_seconds"] = Settings().checkpoint_seconds
    header = {"format_version": FORMAT_VERSION, "sha256": _digest(facts, tensors), "info": facts}
    write_whole(path, save(tensors, {"harda": json.dumps(header)}))


def load_model(path: Path, backbone: Backbone | None = None) -> Model:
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
    parts: dict[str, Any] = {name: tensors.get(name) for name in ("weights", "turn", "sharpening")}
    for part, kind in _PARTS.items():
        if own := {key.removeprefix(f"{part}."): x for key, x in tensors.items() if key.startswith(f"{part}.")}:
            parts[part] = kind(**own)
    model = Model(info, networks).replace(**parts)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise HardaError(f"The weights in {path} do not fit this backbone. It was trained with {name}.") from error
    return model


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
        facts, tensors = migrated(header["format_version"], header["info"], tensors)
        info = ModelInfo.model_validate(facts)
        if info.settings.method in METHODS and info.settings.tables.keys() <= table_owners().keys():
            settings = with_options(info.settings, find_method(info.settings.method))
            info = info.model_copy(update={"settings": settings})
    except ValueError as error:
        raise newer from error
    for member in info.members:
        if member.frontend not in FRONTENDS or member.backbone not in (*BACKBONES, info.settings.backbone):
            raise newer
    return info, tensors


def _digest(facts: object, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
