"""The model file: weights, and in its metadata all that inference needs.

It is a safetensors file. Its metadata key `harda` holds JSON with the `format_version`, a `sha256` of the weights and
facts, and the facts under `info`. Beside the members' weights, it may have these tensors:

- `turn` is the matrix that takes the wearer's axes to the source's.
- `sharpening` is the inverse temperature of the probabilities.
- `least_motion` has each channel's standard deviation below which a window counts as lying on a table.
- `prior.*` is the space of the class prototypes, with each class's mean in the source.
- `wearer.*` has the counts and sums of the wearer's features, and the prototypes that they give. `channel_space.*` adds
  WiFi's channel statistics.
- `novelty.*` has the means of each class, and of clusters of the target's windows.
- `channel_classifier.*` is a linear classifier of channel statistics, in a WiFi model that began in format 2.
- `anchor.*` is the shipped model within a calibrated one, as far as it differs. No export holds it.
- `fallback.*` has the members that answer for unfamiliar input, where those are not the model's own.

The facts of those two inner models stand under their names, where `shared` says which parts they have in common with
the outer one. Format 1 lists only `frontends`, which share the run's backbone. Format 2 calls `novelty` `landmarks`,
`channel_classifier` `levels`, and each member's `std` `spread`.
"""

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
from harda.interrupts import watching_ctrl_c
from harda.methods import METHODS, find_method, table_owners, with_options
from harda.model.ensemble import Model
from harda.model.info import ModelInfo
from harda.model.migrations import migrated
from harda.networks import BACKBONES
from harda.networks.network import Backbone, Network

FORMAT_VERSION = 3
_INNER = ("fallback", "anchor")  # whole models within a model


def save_model(path: Path, model: Model) -> None:
    tensors: dict[str, Tensor] = {}
    facts = _stored(model, "", tensors, {})
    header = {"format_version": FORMAT_VERSION, "sha256": _digest(facts, tensors), "info": facts}
    write_whole(path, save(tensors, {"harda": json.dumps(header)}))


def _stored(model: Model, prefix: str, tensors: dict[str, Tensor], places: dict[int, str]) -> dict[str, Any]:
    """The model's facts. Its tensors are added to `tensors`, but for the parts that already have `places` there."""
    facts = model.info.model_dump(mode="json")
    # How often state was saved does not shape the model, so it must not change the file.
    facts["settings"]["checkpoint_seconds"] = Settings().checkpoint_seconds
    own = {name: getattr(model, name) for name in Model.TENSORS}
    parts = {f"members.{place}": network for place, network in enumerate(model.networks)}
    for name, part in (parts | {name: getattr(model, name) for name in Model.PARTS}).items():
        if id(part) in places:
            facts.setdefault("shared", {})[name] = places[id(part)]
        elif part is not None:
            places[id(part)] = prefix + name
            own |= part.state_dict(prefix=f"{name}.")
    tensors |= {
        prefix + name: x.clone(memory_format=torch.contiguous_format) for name, x in own.items() if x is not None
    }
    for name in _INNER:
        if (inner := getattr(model, name)) is not None:
            facts[name] = _stored(inner, f"{prefix}{name}.", tensors, places)
    return facts


@watching_ctrl_c()  # the library of the file turns Ctrl-C into an error, which would pass for damage
def load_model(path: Path, backbone: Backbone | None = None) -> Model:
    """Rebuild a model. A file can name only harda's own modules, so a user's backbone must be passed in."""
    facts, tensors = _contents(path)
    name = _info(facts, path).settings.backbone
    if backbone is None and name not in BACKBONES:
        raise HardaError(
            f"{path} was trained with your own backbone, {name}, and a model file holds no code. "
            "Pass it: harda.load(run, backbone=...), or --backbone file.py:Class."
        )
    built: dict[str, Any] = {}

    def under(prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(f"{prefix}."): x for key, x in tensors.items() if key.startswith(f"{prefix}.")}

    def rebuilt(facts: dict[str, Any], prefix: str) -> Model:
        info, shared, networks = _info(facts, path), facts.get("shared", {}), []
        for place, member in enumerate(info.members):
            if (key := shared.get(f"members.{place}", f"{prefix}members.{place}")) not in built:
                built[key] = Network.of(
                    member, info.spec, len(info.classes), backbone if member.backbone == name else None
                )
                built[key].load_state_dict(under(key))
            networks.append(built[key])
        parts: dict[str, Any] = {each: tensors.get(prefix + each) for each in Model.TENSORS}
        for each, kind in Model.PARTS.items():
            if own := under(key := shared.get(each, prefix + each)):
                parts[each] = built.setdefault(key, kind(**own))
        parts |= {each: rebuilt(facts[each], f"{prefix}{each}.") for each in _INNER if each in facts}
        return Model(info, networks, **parts)

    try:
        with torch.random.fork_rng([]):
            return rebuilt(facts, "")
    except RuntimeError as error:
        raise HardaError(f"The weights in {path} do not fit this backbone. It was trained with {name}.") from error


def read_info(path: Path) -> ModelInfo:
    return _info(_contents(path)[0], path)


def _contents(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The facts and the tensors, as today's format has them."""
    if not path.is_file():
        raise HardaError(f"There is no model at {path}. Pass the folder of a finished `harda train` or `adapt` run.")
    damaged = HardaError(f"{path} is damaged, or no harda model. Copy it again from where it was trained.")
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
        raise _newer(path) if too_new else damaged
    return migrated(header["format_version"], header["info"], tensors)


def _info(facts: dict[str, Any], path: Path) -> ModelInfo:
    try:
        info = ModelInfo.model_validate({key: x for key, x in facts.items() if key not in (*_INNER, "shared")})
        if info.settings.method in METHODS and info.settings.tables.keys() <= table_owners().keys():
            settings = with_options(info.settings, find_method(info.settings.method))
            info = info.model_copy(update={"settings": settings})
    except ValueError as error:
        raise _newer(path) from error
    for member in info.members:
        if member.frontend not in FRONTENDS or member.backbone not in (*BACKBONES, info.settings.backbone):
            raise _newer(path)
    return info


def _newer(path: Path) -> HardaError:
    return HardaError(f"{path} is from a newer harda. Upgrade harda to open it.")


def _digest(facts: object, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()
