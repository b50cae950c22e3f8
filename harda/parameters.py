"""From an Adapter's scikit-learn parameters to a run's settings, and back."""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from harda.configs import check, merged
from harda.configs.schema import Settings, unknown_key
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.methods import METHODS, find_method, table_owners
from harda.networks import BACKBONES
from harda.registry import name_of

NAMED_SETTINGS = (
    "method",
    "backbone",
    "recipe",
    "steps",
    "batch_size",
    "learning_rate",
    "events",
    "false_alarms",
    "device",
)
SIGNAL_FACTS = ("channels", "units", "rate_hz", "stride", "modality")
Result = TypeVar("Result")


class AlsoAParameter(Generic[Result]):
    """A method with the name of a parameter. Setting it sets the parameter, which `vars` then has."""

    def __init__(self, method: Callable[..., Result]) -> None:
        self.method = method

    def __get__(self, adapter: object, owner: type | None = None) -> Callable[..., Result]:
        return self.method.__get__(adapter, owner)

    def __set__(self, adapter: object, value: Any) -> None:
        vars(adapter)[self.method.__name__] = value


def settings_of(parameters: Mapping[str, Any]) -> Settings:
    named, options = {name: parameters[name] for name in NAMED_SETTINGS}, dict(parameters["options"] or {})
    named["seed"] = _seed(parameters["random_state"])
    for name in sorted(named.keys() & options):
        argument = "random_state" if name == "seed" else name
        raise HardaError(f"Adapter: {name!r} does not belong in options. Pass it as {argument}=...")
    usual = "small" if parameters["modality"] == "image" else "cnn"
    named["backbone"] = usual if named["backbone"] is None else name_of(named["backbone"], BACKBONES)
    named["method"] = name_of(named["method"], METHODS)
    return check(Settings, options | named | {key: str(named[key]) for key in ("device", "recipe")}, "Adapter")


def parameters_of(settings: Settings, spec: WindowSpec) -> dict[str, Any]:
    values = settings.model_dump(include={*Settings.model_fields, *settings.tables})
    named = {name: values.pop(name) for name in NAMED_SETTINGS}
    facts = {name: getattr(spec, name) for name in SIGNAL_FACTS}
    return {**named, **facts, "random_state": values.pop("seed"), "options": values}


def with_option(parameters: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    """New options, with one more. `key` is like `weight_decay`, `iimt__alpha` or `method__alpha`."""
    method = find_method(parameters["method"])
    *tables, name = key.removeprefix("options__").split("__")
    owners = table_owners(method) | {"method": method}
    if len(tables) == 1 and tables[0] in owners:
        owner = owners[tables[0]]
        known, change = list(owner.Options.model_fields), {str(owner.table()): {name: value}}
    else:
        known, change = [*parameters, *Settings.model_fields] if not tables else [], {name: value}
    if name not in known:
        raise HardaError(f"Adapter: {unknown_key(key, known or [f'{table}__...' for table in owners])}")
    return merged(parameters["options"] or {}, change)


def _seed(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return secrets.randbelow(2**32) if random_state is None else random_state
