"""A study as TOML for the user to correct. `options.StudyFile` reads it back."""

import itertools
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import tomli_w

from harda.data.reading.claims.roles import ROLES
from harda.data.reading.entry import label_path
from harda.data.reading.options import FolderOptions, Layout, ReadOptions
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.study import Found, Question, Study
from harda.errors import HardaError
from harda.files import write_whole

_TOP = """\
# How harda reads a folder of recordings. Correct any value, and pass this file back with --study.
# To use a line that begins with #, delete that mark."""
_OPTIONS = """
# Any option of `harda prepare recordings`, with _ for -. These go before all that follows.
[options]"""
_LAYOUTS = f"""
# A layout says how the files of one shape are read. A column's role is the name of a channel, such as acc_x or
# wrist_gyro_y, or one of {", ".join(ROLES[:-1])}, and - for none."""
_FILES = """
# A label is for the whole of a recording that has no labels of its own, and "" is none. Files with the same
# `recording` are one. Add skip = true to leave a file out.
[files]"""
_EXAMPLES: dict[str, Any] = {
    "pattern": "{domain}_{label}_*",
    "labels": "file",
    "skip": ["*_old.csv"],
    "rename": {"0": "sit", "1": "walk"},
    "window": "1s",
    "max_gap": 0.5,
    "input_rate": 50,
    "time_column": "none",
    "time_unit": "ms",
    "date_order": "day-first",
    "columns": "time,acc_x,acc_y,acc_z",
    "units": "acc=m/s2,gyro=deg/s",
    "label_column": "label",
    "zone": "Europe/Berlin",
}
_MOST_SHOWN = 4  # questions in a message


def write_study(study: Study, given: dict[str, Any], path: Path) -> None:
    """`given` are the options as the user gave them."""
    write_whole(path, _text(study, given, path))


def stop(study: Study, given: dict[str, Any], path: Path | None = None) -> NoReturn:
    """Raise the open questions. Unless there is a study file already, write one, at `path` or in the working folder."""
    said = [_asked(question) for question in study.questions.values()]
    if len(said) > _MOST_SHOWN:
        said[_MOST_SHOWN:] = [f"There are {len(said) - _MOST_SHOWN} more questions."]
    said[-1] += "".join(f" {note}" for note in study.notes if note.startswith("Warning"))
    try:
        path = study.options.study.path if study.options.study else path or _free_path(study, given)
        if not path.exists():
            write_study(study, given, path)
        said.append(f"Answer in {path}, which says how the folder would be read, and pass --study {path}")
    except (HardaError, OSError) as error:
        said.append(f"No study file could be written: {error}")
    raise HardaError("\n".join(said))


def _free_path(study: Study, given: dict[str, Any]) -> Path:
    """An earlier study file may hold a user's answers, and is never replaced."""
    paths = (Path(f"study{f'-{number}' if number > 1 else ''}.toml") for number in itertools.count(1))
    text = _text(study, given, Path("study.toml")).encode(errors="backslashreplace")
    return next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == text))


def _asked(question: Question) -> str:
    others = len(question.files) - 1
    return question.text.replace("\n", " ") + (f" So it is with {others} more file(s)." if others > 0 else "")


def _text(study: Study, given: dict[str, Any], path: Path) -> str:
    is_file = any(study.path in each.entry.places for each in study.found) or study.path in study.doubted
    root = study.path.parent if is_file else study.path
    about = {file: question for question in study.questions.values() for file in question.files}
    tables = {file.table.place: file for each in study.found for file in each.entry.tables}
    layouts: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    seeming = {place: file.gravity_unit for place, file in tables.items() if file.gravity_unit}
    for place in tables | about:
        hint = [f"# Gravity suggests {seeming[place]}."] if place in seeming and len(set(seeming.values())) > 1 else []
        layouts[*hint, *_layout(tables.get(place), about.get(place), study.options)].append(place)
    numbers = {place: str(number) for number, places in enumerate(layouts.values(), 1) for place in places}

    lines = [_TOP]
    for question in study.questions.values():
        own = {numbers[file] for file in question.files}
        where = f"layouts.{own.pop()}" if len(own) == 1 else "options"
        lines += ["#", _comment(f"QUESTION: {_asked(question)} Answer under [{where}].")]
    folder = root.resolve()
    if folder.anchor == path.resolve().anchor:
        folder = Path(os.path.relpath(folder, path.resolve().parent))
    lines += ["", _pair("folder", folder.as_posix()), _OPTIONS]
    lines += [_pair(key, value) for key, value in given.items() if value is not None and key != "study"]
    warnings = [note for note in study.notes if note.startswith("Warning")]
    asked = " ".join([*(question.text for question in study.questions.values()), *warnings])
    keys = FolderOptions.model_fields | ReadOptions.model_fields
    lines += _stubs(f"{asked} --pattern --skip --rename", [key for key in keys if key not in given])
    lines.append(_LAYOUTS)
    for number, (body, places) in enumerate(layouts.items(), 1):
        example = _comment(f"{len(places)} file(s), such as {_relative(places[0], root)}")
        lines += ["", f"[layouts.{number}]  {example if len(example) < 100 else ''}".rstrip(), *body]
    lines += [_FILES, *map(_comment, study.notes)]
    is_settled = all(each.channels and each.label is not None for each in study.found) and about.keys() <= tables.keys()
    for each in study.found:
        lines += _lines(each, study, root, numbers, is_settled)
    for place in sorted(about.keys() - {place for each in study.found for place in each.entry.places}):
        lines.append(_pair(_relative(place, root), {"layout": numbers[place], "skip": False}))
    lines += ["", *(_comment(f"Skipped {each}") for each in study.skipped)]
    return "\n".join(lines).rstrip() + "\n"


def _layout(file: SensorFile | None, question: Question | None, options: ReadOptions) -> Iterator[str]:
    """Files that give the same lines here share a layout."""
    decided = defaultdict(set)
    for (key, _), decision in file.decided.items() if file else ():
        decided[key].add(decision)
    if question:
        yield _comment(f"QUESTION: {question.text}")
        present = {key.partition(".")[0] for key in decided}
        yield from _stubs(question.text, [key for key in Layout.model_fields if key not in present])
    if not file:
        return
    yield _pair("header", file.written.names)
    for key, decisions in decided.items():
        if len(decisions) == 1 and (key.startswith("units") or not getattr(options, key)):
            value, ground = decisions.pop()
            yield f"{key} = {_value(value)}  # {ground}"
    guesses = {channel.column: channel.guess for channel in file.claims.channels}
    for number, role in () if options.columns else file.claims.roles.items():
        heading = file.table.names[number]
        ground = f"guessed: {guesses[number]}" if guesses.get(number) else f"from {heading!r}" if heading else "guessed"
        if number in file.claims.states and file.claims.label is None:
            ground += "; it seldom changes, so it may be the label"
        yield f"roles.{number + 1} = {_value(role)}  # {ground}"


def _lines(found: Found, study: Study, root: Path, layouts: dict[Path, str], is_settled: bool) -> Iterator[str]:
    """What an option settles, or what an answer may still change, is only a comment."""
    entry, pattern = found.entry, study.own.pattern or ""
    facts = {"domain": found.domain or None, "label": found.label}
    by_option = {
        "domain": "{domain}" in pattern or study.options.domain_column,
        "label": "{label}" in pattern or study.own.labels != "auto",
    }
    stated = {key: value for key, value in facts.items() if is_settled and not by_option[key]}
    shown, facts = ", ".join(f"{key} {value!r}" for key, value in facts.items() if value and key not in stated), stated
    if entry.label_file and label_path(entry.label_file).is_file() and label_path(entry.label_file) != entry.path:
        facts["label_file"] = _relative(label_path(entry.label_file), root)
    recording = _relative(entry.path, root) if len(entry.files) > 1 else None
    for place in entry.places:
        line = {"layout": layouts.get(place), "recording": recording} | facts
        pair = _pair(_relative(place, root), {key: value for key, value in line.items() if value is not None})
        yield f"{pair}  # {shown}" if shown else pair
        facts, shown = {}, ""


def _stubs(message: str, keys: list[str]) -> Iterator[str]:
    """A line to fill in for each of these options that a message names."""
    named: dict[str, Any] = {}
    for name, value in re.findall(r"--([a-z-]+)(?: '?((?<=')[^']+|folder|file\b))?", message):
        key = name.replace("-", "_")
        if key == "skip" and value:
            named[key] = [*named.get(key, ()), value]
        else:
            named.setdefault(key, value or _EXAMPLES.get(key, ""))
    return (f"# {_pair(key, value)}" for key, value in named.items() if key in keys)


def _relative(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()


def _comment(text: str) -> str:
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        shown, 120, initial_indent="# ", subsequent_indent="#   ", break_long_words=False, break_on_hyphens=False
    )


def _pair(key: str, value: object) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z_]+', key) else _value(key)} = {_value(value)}"


def _value(value: object) -> str:
    """On one line, which tomli_w does only for plain values."""
    if isinstance(value, dict):
        return "{ " + ", ".join(_pair(str(key), each) for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
