"""A Sphinx extension that writes the reference from the code.

A page asks for a part with a line such as `<!-- generated: commands -->`. Commands are described by their help, classes
and modules by their docstrings, and a field by the comment beside it or above it.
"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

import typer
from pydantic import BaseModel

from harda.adaptation import STEPS, Step
from harda.augment import AUGMENTATIONS
from harda.cli import app
from harda.cli.reading import OPTIONS
from harda.configs import PRESETS, read_toml
from harda.configs.benchmark import Benchmark
from harda.configs.recipe import Entry, Recipe
from harda.configs.schema import RunSettings, TrainSettings
from harda.data_prep import READERS
from harda.evaluation.wearers import ROWS
from harda.frontends import FRONTENDS
from harda.methods import METHODS
from harda.model.info import ModelInfo
from harda.networks import BACKBONES
from harda.registry import find
from harda.training.stages import STAGES, Stage

Blocks = Iterator[str]  # of Markdown


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(" ".join(x.split()).replace("|", r"\|") for x in line) + " |" for line in lines)


def described(thing: object) -> str:
    return inspect.cleandoc(thing.__doc__ or "")


def comment_on(schema: type, field: str) -> str:
    """From the nearest class that declares the field with one."""
    for owner in (each for each in schema.__mro__ if field in vars(each).get("__annotations__", ())):
        source = textwrap.dedent(inspect.getsource(owner))
        lines, declared = source.splitlines(), ast.parse(source).body[0].body
        node = next(each for each in declared if isinstance(each, ast.AnnAssign) and each.target.id == field)
        beside = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode().strip("# ")
        beside = re.sub(r"noqa: \w+(?: \((.*)\))?", r"\1", beside)
        above = re.search(r"(?m)(?:^ *#.*\n)*\Z", "".join(f"{line}\n" for line in lines[: node.lineno - 1]))[0]
        if text := above.replace("#", "").strip() or beside:
            return f"{text[0].upper()}{text[1:].rstrip('.')}." if text[0].isascii() else text
    return ""


def fields(schema: type[BaseModel], names: Iterable[str] | None = None) -> str:
    def default(name: str) -> str:
        field = schema.model_fields[name]
        if field.is_required():
            return "required"
        return "" if field.default in (None, (), {}) else f"`{json.dumps(field.default, default=lambda _: '...')}`"

    names = schema.model_fields if names is None else names
    rows = [(f"`{name}`", default(name), comment_on(schema, name)) for name in names]
    return table(("key", "default", "meaning"), rows) if rows else ""


def registered(parts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: find("part", name, parts) if isinstance(each, str) else each for name, each in parts.items()}


def options(parameters: Iterable[Any]) -> str:
    def row(parameter: Any) -> tuple[str, str]:
        if parameter.param_type_name == "argument":
            return f"`{parameter.name.upper()}`", parameter.help
        name = ", ".join(f"`{each}`" for each in (*parameter.opts, *parameter.secondary_opts))
        default = f" [default: {parameter.default}]" if parameter.default else ""
        return name, f"{'Required. ' if parameter.required else ''}{parameter.help}{default}"

    return table(("argument", "meaning"), map(row, parameters))


def commands() -> Blocks:
    found = typer.main.get_command(app).commands
    for name, command in found.items():
        own = [each for each in command.params if each.name not in OPTIONS or name == "serve"]
        yield from (f"## {name}", command.help, options(own))
        if len(own) < len(command.params):
            yield "It also takes the [reading options](#reading-options)."
    yield from ("## Reading options", options(each for each in found["prepare"].params if each.name in OPTIONS))


def settings() -> Blocks:
    yield from (
        "## A run",
        fields(RunSettings),
        "`train` has no target, and this key:",
        fields(TrainSettings, ["folds"]),
    )
    yield from ("## A benchmark", fields(Benchmark))


def recipes() -> Blocks:
    yield from ("## A recipe", fields(Recipe), "## A member", fields(Entry))
    for title, base, parts in (("Steps", Step, STEPS), ("Stages", Stage, STAGES)):
        yield from (f"## {title}", fields(base))
        for name, part in registered(parts).items():
            own = [key for key in part.model_fields if key not in (*base.model_fields, "loss")]
            yield from (f"### {name}", described(part), fields(part, own))
    for title, parts in (("Front ends", FRONTENDS), ("Backbones", BACKBONES)):
        rows = [(f"`{name}`", described(part)) for name, part in registered(parts).items()]
        yield from (f"## {title}", table(("name", "what it is"), rows))
    rows = []
    for name, function in registered(AUGMENTATIONS).items():
        own = [each for each in list(inspect.signature(function).parameters.values())[2:] if each.name != "devices"]
        arguments = ", ".join(f"`{each.replace(annotation=each.empty)}`" for each in own)
        rows.append((f"`{name}`", arguments, described(function)))
    yield from ("## Augmentations", table(("name", "arguments", "what it does"), rows), "## harda's own recipes")
    for path in sorted((PRESETS / "recipes").glob("*.toml")):
        yield from (f"### {path.name}", f"```toml\n{path.read_text()}```")


def methods() -> Blocks:
    for name, method in registered(METHODS).items():
        is_baseline = method.views == 0  # the baselines share a module
        yield from (f"## {name}", described(method if is_baseline else inspect.getmodule(method)))
        if "Options" in vars(method):
            yield from (f"Its settings stand under `[{method.table()}]`.", fields(method.Options))


def data() -> Blocks:
    yield "## Data sets"
    for name, module in READERS.items():
        yield from (f"### {name}", described(import_module(module)))
    yield from ("## WiFi captures", described(import_module("harda.data.reading.captures")))
    for card in ("Intel", "Atheros", "PicoScenes", "Nexmon", "ESP32"):
        yield from (f"### {card}", described(import_module(f"harda.data.reading.captures.{card.lower()}")))
    presets = {path.stem: read_toml(path) for path in sorted((PRESETS / "benchmarks").glob("*.toml"))}
    rows = [(f"`{name}`", each.get("title", ""), each.get("dataset", "")) for name, each in presets.items()]
    yield from ("## Benchmarks", table(("name", "title", "data set"), rows))
    yield from ("## The rows of new-wearer", table(("row", "model"), ((f"`{k}`", text) for k, text in ROWS.items())))


def formats() -> Blocks:
    yield from ("## Data set", described(import_module("harda.data.store")))
    yield from ("## Run folder", described(import_module("harda.inference.folder")))
    yield from ("## Model file", described(import_module("harda.model.file")), "These are the facts:")
    yield fields(ModelInfo)
    yield from ("## A wearer's state", described(import_module("harda.inference.live_state")))


PARTS: dict[str, Callable[[], Blocks]] = {
    part.__name__: part for part in (commands, settings, recipes, methods, data, formats)
}


def filled(page: str) -> str:
    return re.sub(r"<!-- generated: (\w+) -->", lambda asked: "\n\n".join(PARTS[asked[1]]()), page)


def setup(sphinx: Any) -> None:
    def fill(_sphinx: Any, _name: str, source: list[str]) -> None:
        source[0] = filled(source[0])

    sphinx.connect("source-read", fill)
