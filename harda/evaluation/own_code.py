"""The files behind a user's own class, so that a benchmark's cell runs again when one of them has changed."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}
_imported: dict[str, "Module"] = {}  # by name: each of the user's modules as this process last saw it


@dataclass(frozen=True)
class Module:
    name: str  # "" for a file that is run by its path
    path: Path
    digest: str


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_modules(name: str) -> list[Module]:
    """For `file.py:Class` or `module:Class`: that file, and all that its import statements lead to. Nothing is run.

    The search stops at the standard library, harda, and installed packages other than the class's own.
    """
    where = name.rpartition(":")[0]
    if where.endswith(".py"):
        folders, waiting = [str(Path(where).resolve().parent)], [("", Path(where))]
    else:
        folders, waiting = [], list(_files_of(where, []))
    found: dict[Path, Module] = {}
    while waiting:
        module, path = waiting.pop()
        is_library = _INSTALLED & {*path.parts} and module.split(".")[0] != where.split(".")[0]
        if path not in found and path.is_file() and not (module and is_library):
            found[path] = Module(module, path, file_digest(path))
            waiting += [each for imported in _imports(module, path) for each in _files_of(imported, folders)]
    return sorted(found.values(), key=lambda each: each.name)


def forget_changed(modules: Sequence[Module]) -> None:
    """A process that lives long, as a Dask worker does, must not answer for new code with the old."""
    named = {module.name: module for module in modules if module.name}
    if any(_imported.get(name, module) != module for name, module in named.items()):
        packages = {name.split(".")[0] for name in named}  # all of them, since one holds what it took from another
        for name in [name for name in sys.modules if name.split(".")[0] in packages]:
            del sys.modules[name]
        importlib.invalidate_caches()
    _imported.update(named)


def _imports(module: str, path: Path) -> Iterator[str]:
    """The full names that a file imports, anywhere in it. In `from a import b`, b may be a module too."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError):  # a compiled module, or a mistake that importing it will name
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _files_of(module: str, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """For `a.b.c`, the files of a, a.b and a.b.c, as far as they exist."""
    name, *parts = module.split(".")
    if name in ("", "harda", "__main__", *sys.stdlib_module_names):
        return
    spec = PathFinder.find_spec(name, [*folders, *sys.path]) or importlib.util.find_spec(name)
    while spec:
        if spec.origin:
            yield name, Path(spec.origin)
        if not (parts and spec.submodule_search_locations):
            return
        name = f"{name}.{parts[0]}"
        spec = PathFinder.find_spec(parts.pop(0), list(spec.submodule_search_locations))
