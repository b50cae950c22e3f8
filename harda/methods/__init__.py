"""A file a method: batches in, named loss terms out. No optimiser, device or file appears in here."""

from typing import TypeVar

from harda.configs.schema import Settings, unknown_key
from harda.errors import HardaError
from harda.methods.base import Batch, Method
from harda.registry import find

__all__ = ["METHODS", "Batch", "Method", "find_method", "for_methods", "table_owners", "with_options"]

METHODS = {
    "iimt": "harda.methods.iimt:IIMT",
    "source-only": "harda.methods.source_only:SourceOnly",
    "target-stats": "harda.methods.source_only:TargetStats",
    "self-training": "harda.methods.self_training:SelfTraining",
    "dann": "harda.methods.dann:DANN",
    "vada": "harda.methods.vada:VADA",
    "dirt-t": "harda.methods.dirt_t:DIRTT",
    "dan": "harda.methods.dan:DAN",
    "coral": "harda.methods.coral:CORAL",
    "jdda": "harda.methods.jdda:JDDA",
    "pi-model": "harda.methods.pi_model:PiModel",
    "cdan": "harda.methods.cdan:CDAN",
    "shot": "harda.methods.shot:SHOT",
    "cotmix": "harda.methods.cotmix:CoTMix",
    "raincoat": "harda.methods.raincoat:Raincoat",
}

AnySettings = TypeVar("AnySettings", bound=Settings)


def find_method(choice: str | type[Method]) -> type[Method]:
    method = find("method", choice, METHODS) if isinstance(choice, str) else choice
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise HardaError(f"The method {choice} must be a subclass of harda.methods.Method.")
    return method


def table_owners(*own: type[Method]) -> dict[str, type[Method]]:
    """For each table that settings may hold, a method that reads it: one of harda's, or of `own`."""
    return {table: method for method in (*map(find_method, METHODS), *own) if (table := method.table())}


def for_methods(settings: AnySettings, *others: type[Method]) -> AnySettings:
    """The settings for one of harda's methods, or of `others`: without the tables that none of those reads."""
    foreign = settings.tables.keys() - table_owners(*others).keys()
    return type(settings).model_validate(settings.model_dump(exclude=foreign))


def with_options(settings: AnySettings, method: type[Method]) -> AnySettings:
    """The settings with each table checked and filled with its defaults, the table of `method` among them."""
    owners = table_owners(method)
    for name in sorted(settings.tables.keys() - owners.keys()):
        raise HardaError(f"Settings: {unknown_key(name, list(owners))}")
    wanted = {*settings.tables, method.table()}
    return settings.model_copy(
        update={name: each.options_in(settings) for name, each in owners.items() if name in wanted}
    )
