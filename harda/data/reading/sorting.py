"""Sorting a folder's recordings into domains and classes, where neither the user nor the files say which."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harda.data.reading.names import Name, Word, count_of, counted, cut, is_everyday, series, spelled, without_suffix
from harda.data.reading.naming import Level, are_activities, class_level, is_activity, may_be_class, people, weigh
from harda.data.reading.options import some
from harda.data.recording import class_key
from harda.data.sensors import words

_REMEDY = "Say what the names hold with --pattern '{}', or take them whole with --labels file, or not at all with none."
_MORE_UNLIKE, _NOISE = 1.5, 0.05  # of squared distances between motions
_MOST_COMPARED = 300  # recordings
_EARLIER_SUFFIX = re.compile(r"\.(csv|tsv|txt|json|cbor|xlsx?)$", re.IGNORECASE)  # that an upload or a conversion kept


@dataclass(eq=False)
class Item:
    """What a recording is sorted by."""

    folders: tuple[str, ...]  # above it, within the study's. The last may be the recording itself
    name: str  # of its file or files
    domain: str | None = None  # None while it is open, and "" where its column `key` gives it
    label: str | None = None  # None while it is open, and "" for none
    key: str = ""  # "domain" or "person", if its table has such a column
    in_column: frozenset[str] = frozenset()  # the keys of the classes at the top of its label column
    in_file: frozenset[str] = frozenset()  # and of those in its label file
    motion: np.ndarray | None = None  # as in `Stream.motion`
    depth: int = 0  # 1, if its first folder is its domain's

    @property
    def stem(self) -> str:
        """Its name without its suffixes, and without an identifier after a dot, as in walk.8f3a.upload.json."""
        stem = without_suffix(self.name)
        stem = re.sub(r"(?<=[^\W_]{2})\.(?=[a-z\d]*\d[a-z])[a-z\d]{4,}(\..*)?$|\.\w+\.ingestion.*", "", stem)
        return _EARLIER_SUFFIX.sub("", stem)


def is_read_beside_folders(loose: Item, nested: Sequence[Item]) -> bool:
    """As idle.csv is, beside the folders walk and run."""
    tops = {cut(name) for name in {each.folders[0] for each in nested}}
    return (
        are_activities(tops) and is_activity(name := cut(loose.stem)) and not any(set(name) & set(top) for top in tops)
    )


def _hold_several_classes(nested: Sequence[Item]) -> bool:
    """As people and rooms do: most of these subfolders have two activities that another one has too."""
    held: dict[str, set[str]] = defaultdict(set)
    for each in nested:
        names = (cut(text) for text in (*each.folders[1:], each.stem))
        held[each.folders[0]] |= {word.key for name in names for word in name if is_everyday(word)} | each.in_column
    uses = Counter(key for own in held.values() for key in own)
    return 2 * sum(sum(uses[key] > 1 for key in own) > 1 for own in held.values()) > len(held)


def _hold_only_people(nested: Sequence[Item]) -> bool:
    """As flick/s01.csv and swirl/s01.csv do, which have no other labels."""
    holders = defaultdict(set)
    for each in nested:
        name = tuple(word for text in (*each.folders[1:], each.stem) for word in cut(text) if word.kind != "plain")
        if (
            each.in_column
            or each.in_file
            or count_of(name, "person") != len(name)
            or count_of(cut(each.folders[0]), "person")
        ):
            return False
        holders[name].add(each.folders[0])
    return any(name and len(tops) > 1 for name, tops in holders.items())


def _are_likelier_classes(nested: Sequence[Item]) -> bool:
    """No word tells flick/anna.csv from anna/flick.csv. But activities differ more in their motion than people do."""
    if any(each.in_column or each.in_file or count_of(cut(each.folders[0]), "person", "plain") for each in nested):
        return False
    if any(is_everyday(word) for each in nested for word in cut(each.label or "")):
        return False
    moving = [each for each in nested if each.motion is not None and each.label is not None]
    in_folder, in_name = [], []
    for one, other in combinations(moving[:: len(moving) // _MOST_COMPARED + 1], 2):
        assert one.motion is not None and other.motion is not None
        distance = np.square(one.motion - other.motion).sum()
        if one.folders[0] != other.folders[0] and one.label == other.label:
            in_name.append(distance)
        elif one.folders[0] == other.folders[0] and (one.label != other.label or not one.label):
            in_folder.append(distance)
    return bool(in_folder and in_name) and np.mean(in_name) > _MORE_UNLIKE * (np.mean(in_folder) + _NOISE)


def find_domains(items: Sequence[Item], own_name: str, mode: str, notes: list[str], ask: Callable[[str], None]) -> None:
    """Settle what is open of the domains and labels. Subfolders are domains, unless they are the classes.

    Then a column of people or a field of the names is, and failing those the folder is one domain, `own_name`.
    """
    nested = [each for each in items if each.folders]
    known = frozenset(word for each in items for name in each.in_column | each.in_file for word in words(name))
    tops = {each.folders[0] for each in nested}
    is_told = bool(nested) and all(each.label and each.label in each.folders[0] != each.domain for each in nested)
    is_told |= mode == "folder" and all(len(each.folders) == 1 for each in nested)
    are_classes = are_activities({cut(name, known) for name in tops}) and not _hold_several_classes(nested)
    by_folder = bool(nested) and not (is_told or are_classes or _hold_only_people(nested))
    for each in (each for each in items if each.key == "domain"):
        each.domain = ""
    groups = defaultdict(list)
    for each in items:
        each.depth = int(by_folder and bool(each.folders) and each.domain in (None, "", each.folders[0]))
        groups[each.folders[0] if each.depth else each.domain or ""].append(each)
    if mode in ("folder", "file"):
        for members in groups.values():
            _take_whole(members, mode)
    else:
        find_labels(groups, notes, ask, is_flat=not by_folder)

    if not (open_items := [each for each in items if each.domain is None]):
        return
    if by_folder:
        domains, how = [each.folders[0] if each.folders else own_name for each in open_items], "are the subfolders"
        if mode == "auto" and _are_likelier_classes(nested):
            example, files = nested[0], "/*" * (len(nested[0].folders) - 1)
            swap = f"--pattern '{{label}}/{{domain}}{files}'" if files else "--labels folder"
            ask(
                f"Which is the class in {_shown(example)}? Recordings move more alike within a subfolder than across "
                f"them. If the subfolders are the classes, pass {swap}; if they are the domains, the study file "
                "is right as it is."
            )
    elif all(each.key == "person" for each in open_items):
        domains, how = [""] * len(open_items), "are guessed to be the people in a column"
    else:
        found = people([_words_of(each, known) for each in open_items], [cut(each.label or "") for each in open_items])
        domains = [person or own_name for person in found]
        how = "are guessed from the names" if any(found) else f"are not told apart, so all is one, {own_name}"
    for each, domain in zip(open_items, domains, strict=True):
        each.domain = domain
    notes.append(f"The domains {how} (--pattern, --domain-column).")


def _words_of(item: Item, known: frozenset[str]) -> Name:
    """Those of its whole path. A count within a name tells people apart, and one at its end takes."""
    label, names = cut(item.label or ""), [cut(name, known) for name in (*item.folders, item.stem)]
    return tuple(word if word in label or word is name[-1] else counted(word) for name in names for word in name)


def _take_whole(items: Sequence[Item], mode: str) -> None:
    """walk_1 and walk_2 are one class, but the folders drill1 and drill2 are two."""
    folders = [(*each.folders[each.depth :], "")[0] for each in items]
    short = list(map(series, folders))
    is_series = len(set(filter(None, short))) > 1 or all(is_activity(cut(name)) for name in short)
    for each, folder, name in zip(items, folders, short, strict=True):
        if mode == "file":
            each.label = series(each.name or each.folders[-1]) or spelled(cut(each.stem))
        else:
            each.label = name if is_series else folder


def find_labels(
    domains: Mapping[str, Sequence[Item]],
    notes: list[str],
    ask: Callable[[str], None],
    classes: frozenset[str] = frozenset(),
    is_flat: bool = False,
) -> None:
    """Give the recordings whose label is open the class in their names, if there is one and it has support.

    That is a name of an activity, of one of the `classes` or of a label in the domain's files. In a domain's own folder
    it is enough that the names tell the recordings apart. Where it `is_flat`, they may as well be people's names,
    unless a word such as s01 gives those.
    """
    known = {name: classes.union(*(each.in_column | each.in_file for each in own)) for name, own in domains.items()}
    levels = {name: _levels(own, name, known[name]) for name, own in domains.items()}
    weigh(list(levels.values()))
    guessed: dict[Item, Name] = {}
    left_out = set[Word]()
    for domain, items in domains.items():
        if all(each.label is not None for each in items):
            continue
        in_columns = frozenset().union(*(each.in_column for each in items))
        has_labels = len(in_columns) > 1 or all(each.in_file for each in items)
        level = class_level(levels[domain], needs_activities=has_labels)
        if level and not has_labels and (question := level.question or (is_flat and _doubt(level, levels[domain]))):
            example = next(each for each, name in zip(items, level.names, strict=True) if name)
            ask(f"Which is the class in names such as {_shown(example)}: {question}? {_remedy(example, level)}")
            continue
        names: list[Name] = _class_names(level, levels[domain]) if level else [()] * len(items)
        for each, name, sound in zip(items, names, _supported(items, names, known[domain]), strict=True):
            if each.label is None:
                each.label, guessed[each] = _whole_if_known(each, spelled(sound), known[domain]), name
        left_out |= level.left_out if level else set()
    if any(each.label for each in guessed):
        others = sorted({word.text for word in left_out if word.kind != "plain"})
        notes.append(f"Labels are guessed from the names{f', less {some(others, 6)}' if others else ''} (--pattern).")
    notes += _warnings(guessed, frozenset().union(*known.values()))


def _doubt(level: Level, levels: Sequence[Level]) -> str:
    """For a flat folder's names that show neither an activity nor a person."""
    has_people = any(word.kind == "person" for each in levels for word in each.words | each.left_out)
    if has_people or any(map(is_activity, level.classes)):
        return ""
    return f"the names ({some(sorted(map(spelled, level.classes)), 4)}), or none"


def _warnings(names: dict[Item, Name], known: frozenset[str]) -> Iterator[str]:
    named = {each.folders[: each.depth] for each in names if each.label}
    bare = (each for each in names if not (each.label or each.in_column or each.in_file))
    if odd := [_shown(each) for each in bare if each.folders[: each.depth] in named]:
        yield f"Warning: the names of {some(odd, 3)} give no class, so they are unlabelled (--pattern)."
    unused = {name for each, name in names.items() if not each.label and is_activity(name)}
    if unused := {name for name in unused if not any(word.key in own for own in known for word in name)}:
        shown = some(sorted(map(spelled, unused)), 4)
        yield f"Warning: names such as {shown} give way to other labels in or beside their files (--labels)."
    by_activity = defaultdict(set)
    for name in (name for each, name in names.items() if each.label and is_activity(name)):
        by_activity[tuple(word for word in name if word.kind in ("activity", "manner"))].add(name)
    if split := sorted(spelled(name) for alike in by_activity.values() if len(alike) > 1 for name in alike):
        yield f"Warning: {some(split, 6)} are different classes, though they share an activity (--pattern, --rename)."


def _levels(items: Sequence[Item], domain: str, known: frozenset[str]) -> list[Level]:
    """The domain's own name is no part of a class."""
    depth = max(len(each.folders) - each.depth for each in items)
    rows = [(*(*each.folders[each.depth :], *[""] * depth)[:depth], each.stem) for each in items]
    own, levels = {word for word in cut(domain) if word.kind != "activity"}, []
    for place, texts in enumerate(zip(*rows, strict=True)):
        names = [tuple(word for word in cut(text, known) if word not in own) for text in texts]
        if place < depth and len(set(names)) == 1 and count_of(names[0], "other", "code") == len(names[0]) == 1:
            names = [(Word(class_key(text), "other", text, ""),) for text in texts]  # drill1 and drill2
        # A take's number is small or its own. One that is large and recurs is part of the class, as in turn180.
        uses = Counter(counted(word) for name in names for word in name if 20 <= int(word.count or 0) < 1000)
        recurring = {word for word, count in uses.items() if count > 1 and len(uses) < 10}
        names = [tuple(counted(word) if counted(word) in recurring else word for word in name) for name in names]
        levels.append(Level(names, is_folder=place < depth))
    return levels


def _class_names(level: Level, levels: Sequence[Level]) -> list[Name]:
    """A recording with no class at this level may name an activity, or one of those classes, at another."""
    names = [name if may_be_class(name) else () for name in level.names]
    for other in levels:
        pairs = zip(names, other.names, strict=True)
        names = [name or (own if is_activity(own) or own in level.classes else ()) for name, own in pairs]
    return names


def _supported(items: Sequence[Item], names: list[Name], known: frozenset[str]) -> list[Name]:
    """Beside a recording's own labels, its name must be more than different from the others.

    A label column gives way if it is the same in all files, or a bare number where other files have only their names.
    """
    is_default = len(frozenset().union(*(each.in_column for each in items))) < 2 and len(set(filter(None, names))) > 1
    in_use = {name for each, name in zip(items, names, strict=True) if not each.in_column and not each.in_file}
    is_telling = len(set(filter(None, in_use))) > 1

    def stands(item: Item, name: Name) -> bool:
        if item.in_column:
            return is_default or (name in in_use and len(item.in_column) == 1 and min(item.in_column).isdigit())
        if item.in_file:
            return name in in_use or count_of(name, "activity") == len(name) == 1 or class_key(spelled(name)) in known
        return is_telling or any(map(is_activity, names))

    return [name if stands(each, name) else () for each, name in zip(items, names, strict=True)]


def _whole_if_known(item: Item, label: str, known: frozenset[str]) -> str:
    """A name that is a known class as it stands is not cut."""
    whole = (series(name) for name in (*item.folders[item.depth :], item.stem) if not item.in_column)
    return next((name for name in whole if class_key(name) in known and label.casefold() in name.casefold()), label)


def _shown(item: Item) -> str:
    return "/".join(filter(None, (*item.folders, item.name)))


def _remedy(example: Item, level: Level) -> str:
    """With a pattern that fits this name, if its first word is the class."""
    _, *others = next(name for name in level.names if name)
    mark = others[0].mark[:1] if others else ""
    pattern = f"{{label}}{mark}*" if mark else "{label}{number}"
    return _REMEDY.format(f"{pattern}/*" if level.is_folder and example.name else pattern)
