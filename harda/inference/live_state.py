"""What a stream has learned of its wearer, as bytes: the parts of their model that are not the shipped one's.

`stream.learned()` gives these bytes, and `harda serve --state` keeps them as `ID.wearer`. They are a safetensors file
with the tensors `turn`, `wearer.*` and `channel_space.*` where the wearer's model has them, and `prior.*` if the
shipped model has none. The metadata key `harda-wearer` holds JSON: the `format_version`, which is 1, the wearer's
`name`, the number of `windows` learned from, a digest of the members as `model`, and one of the tensors as `sha256`. A
state opens only with the same members.
"""

import hashlib
import json
import weakref

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from harda.errors import HardaError
from harda.model.ensemble import Model

_FORMAT = 1
_PARTS = ("wearer", "channel_space", "prior")
_digests: weakref.WeakKeyDictionary[torch.nn.Module, bytes] = weakref.WeakKeyDictionary()


def dumped(model: Model, windows: int, name: str = "") -> bytes:
    """`windows` is how many it has learned from, and `name` says whose they were."""
    tensors = {} if model.turn is None else {"turn": model.turn}
    for part in _PARTS:
        own = getattr(model, part)
        if own is not None and not (part == "prior" and own is (model.anchor or model).prior):
            tensors |= own.state_dict(prefix=f"{part}.")
    facts = {"format_version": _FORMAT, "model": _digest_of(model), "windows": windows, "name": name}
    facts["sha256"] = _digest(tensors).hex()
    return save({key: x.contiguous() for key, x in tensors.items()}, {"harda-wearer": json.dumps(facts)})


def facts_of(content: bytes) -> dict:
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return json.loads(header["__metadata__"]["harda-wearer"])
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged() from error


def restored(model: Model, content: bytes) -> tuple[Model, int]:
    """The wearer's model, from the one that their stream began with; and how many windows it has learned from."""
    facts = facts_of(content)
    if facts.get("format_version") != _FORMAT:
        raise HardaError("It was learned by a newer harda. Upgrade harda to go on from it.")
    if facts.get("model") != _digest_of(model):
        raise HardaError("It was learned with another model, and holds only for that one.")
    try:
        tensors = load(content)
    except SafetensorError as error:
        raise _damaged() from error
    if facts.get("sha256") != _digest(tensors).hex():
        raise _damaged()
    parts = {}
    for part in _PARTS:
        own = {key.removeprefix(f"{part}."): x for key, x in tensors.items() if key.startswith(f"{part}.")}
        if own or part != "prior":
            parts[part] = Model.PARTS[part](**own) if own else None
    given = round(float(tensors["wearer.counts"][1].sum())) if parts["wearer"] else 0
    turn = tensors.get("turn")
    is_unchanged = turn is not None and model.turn is not None and torch.equal(turn, model.turn)
    model = model.replace(turn=model.turn if is_unchanged else turn, anchor=model.anchor or model, **parts)
    return model.with_info(given_labels=given), facts["windows"]


def _damaged() -> HardaError:
    return HardaError("It is damaged, or is not what a stream has learned.")


def _digest_of(model: Model) -> str:
    """Of the members, in whose features the sums are. A server asks for it at every update."""
    for network in model.networks:
        if network not in _digests:
            _digests[network] = _digest(network.state_dict())
    return hashlib.sha256(b"".join(_digests[network] for network in model.networks)).hexdigest()


def _digest(tensors: dict[str, Tensor]) -> bytes:
    return hashlib.sha256(b"".join(key.encode() + tensors[key].numpy().tobytes() for key in sorted(tensors))).digest()
