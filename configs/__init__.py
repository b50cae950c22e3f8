"""TOML presets and settings, checked against the schema."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from harda.configs.schema import DatasetPreset
from harda.errors import HardaError

PRESETS = Path(__file__).parent
Schema = TypeVar("Schema", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HardaError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def check(schema: type[Schema], values: Mapping[str, Any], origin: object) -> Schema:
    """Validate `values`; a fault names `origin` and the key."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            keys = _keys(schema)
            close = difflib.get_close_matches(str(fault["loc"][-1]).lower(), keys, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else f"The keys are {', '.join(keys)}."
            raise HardaError(f"{origin}: unknown key {key!r}. {remedy}") from None
        if fault["type"] == "missing":
            raise HardaError(f"{origin}: {key!r} is missing.") from None
        if not key:
            raise HardaError(f"{origin}: {fault['msg'].removeprefix('Value error, ')}.") from None
        raise HardaError(f"{origin}: {key} = {fault['input']!r} is not valid. {fault['msg']}.") from None


def _keys(schema: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in schema.model_fields.items():
        nested = isinstance(field.default, BaseModel)
        keys += [f"{name}.{key}" for key in _keys(type(field.default))] if nested else [name]
    return keys


def dataset_preset(name: str) -> DatasetPreset:
    path = PRESETS / "datasets" / f"{name}.toml"
    return check(DatasetPreset, read_toml(path), path)
