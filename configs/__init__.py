"""TOML presets and settings, checked against the schema."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harda.configs.schema import DatasetPreset, unknown_key
from harda.errors import HardaError

PRESETS = Path(__file__).parent
Schema = TypeVar("Schema", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HardaError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def check(schema: type[Schema], values: Mapping[str, Any], origin: object, table: str | None = None) -> Schema:
    """Validate `values`; a fault names `origin` and the key, under its `table` if it has one."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, [table, *fault["loc"]] if table else fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise HardaError(f"{origin}: {unknown_key(key, list(schema.model_fields))}") from None
        if fault["type"] == "missing":
            raise HardaError(f"{origin}: {key!r} is missing.") from None
        message = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            raise HardaError(f"{origin}: {message}{'' if message.endswith(('.', '?')) else '.'}") from None
        reason = message[:1].upper() + message[1:]
        raise HardaError(f"{origin}: {key} = {fault['input']!r} is not valid. {reason}.") from None


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with the values of `over`. Tables that both have are merged in turn."""
    nested = {key for key in over if isinstance(over[key], Mapping) and isinstance(base.get(key), Mapping)}
    return {**base, **over, **{key: merged(base[key], over[key]) for key in nested}}


def dataset_preset(name: str) -> DatasetPreset:
    path = PRESETS / "datasets" / f"{name}.toml"
    return check(DatasetPreset, read_toml(path), path)
