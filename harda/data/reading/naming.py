"""Which words in the names of a folder's recordings are the class, and which are the person.

Two fields of a name are *crossed* if the values of one recur with several values of the other, as in walk_anna,
run_anna, walk_ben and run_ben. Then they are two facts, and at most one is the class. Fields that are not crossed,
as in brush_teeth and comb_hair, are one name.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile

from harda.data.reading.names import Kind, Name, Word, count_of, is_everyday, spelled
from harda.data.reading.options import some

_OF_A_CLASS: tuple[Kind, ...] = ("activity", "manner")
_NO_CLASS: tuple[Kind, ...] = ("plain", "person", "code")


@dataclass
class Level:
    """For each of one domain's recordings, what is left of its name at one depth: a folder's, or its own."""

    names: list[Name]
    is_folder: bool
    left_out: set[Word] = field(default_factory=set)
    question: str = ""

    @property
    def words(self) -> set[Word]:
        return {word for name in self.names for word in name}

    @property
    def classes(self) -> set[Name]:
        return set(filter(may_be_class, self.names))

    def leave_out(self, words: set[Word]) -> None:
        self.left_out |= words & self.words
        self.names = [tuple(word for word in name if word not in words) or name for name in self.names]


def may_be_class(name: Name) -> bool:
    return count_of(name, "plain", "person") < len(name)


def is_activity(name: Name) -> bool:
    return count_of(name, "activity") > 0


def are_activities(names: set[Name]) -> bool:
    """Whether a third of them are, and not by the chance of one word's ending."""
    active = list(filter(is_activity, names))
    return 3 * len(active) >= len(names) and (len(active) > 1 or any(is_everyday(w) for name in active for w in name))


def _share(names: Iterable[Name], test: Callable[[Name], object]) -> float:
    results = [bool(test(name)) for name in set(names)]
    return sum(results) / max(len(results), 1)


def _only(*kinds: Kind) -> Callable[[Name], bool]:
    return lambda name: count_of(name, *kinds) == len(name)


def weigh(domains: Sequence[Sequence[Level]]) -> None:
    """Cut the names of each domain's levels down to the field that may be the class, in place."""
    written = [{word for level in levels for word in level.words} for levels in domains]
    for place, levels in enumerate(domains):
        elsewhere = set[Word]().union(*written[:place], *written[place + 1 :])
        for level in levels:
            while _leave_out_a_field(level, elsewhere):
                pass
    every = [level for levels in domains for level in levels]
    varying = {word for level in every for word in level.words - _in_all(level)}
    crossed = {word for level in every for word in level.left_out} - {w for each in every for w in _kept(each)}
    for place, levels in enumerate(domains):
        elsewhere = set[Word]().union(*written[:place], *written[place + 1 :])
        for level in levels:
            level.leave_out(crossed)
            constant = _in_all(level) - varying
            rests = [tuple(word for word in name if word not in constant) for name in level.classes]
            if len(level.classes) > 1 and _share(rests, is_activity) >= 0.5:
                level.leave_out(constant)
            elif _share(rests, elsewhere.issuperset) >= 0.5 and all(rests):
                level.leave_out(constant - elsewhere)  # the person's own, before a class that others have too
            level.leave_out({word for word in constant if word.kind in _NO_CLASS})


def _kept(level: Level) -> set[Word]:
    """The words that are a whole class, and so cannot be another field elsewhere."""
    return {name[0] for name in level.classes if len(name) == 1}


def _in_all(level: Level) -> set[Word]:
    """The words with which all its classes begin or end, up to one that belongs to the class."""
    ends = (zip(*(name[::way] for name in level.classes), strict=False) for way in (1, -1))
    alike = (takewhile(lambda same: len(set(same)) == 1 and same[0].kind not in _OF_A_CLASS, end) for end in ends)
    return {same[0] for end in alike for same in end}


def _splits(names: set[Name]) -> Iterator[dict[Name, tuple[Name, Name]]]:
    """Each way to part the names into what is kept and what is not, by a number of words from either end."""
    for count in range(1, min(max(map(len, names), default=0), 6)):
        for at in (count, -count):
            long = {name: (name[:at], name[at:]) for name in names if len(name) > count}
            yield long
            yield {name: (tail, head) for name, (head, tail) in long.items()}


def _leave_out_a_field(level: Level, elsewhere: set[Word]) -> bool:
    """Of the fields that are no part of the class, the clearest and shortest. One that may be sets a question."""
    names, options, level.question = level.classes, [], ""
    for split in _splits(names):
        partners = defaultdict(set)
        for kept, other in split.values():
            partners[other].add(kept)
        kept_names, others = {kept for kept, _ in split.values()}, set(partners)
        crossed = sum(len(partners[other]) > 1 for _, other in split.values()) / len(names)
        is_plain = len(split) > len(names) / 2 and _share(others, may_be_class) < 0.2
        if len(others) < 2 or not (crossed > 0.5 or is_plain) or _share(kept_names, may_be_class) < 0.5:
            continue
        if (_share(others, is_activity) >= 0.5 and are_activities(others)) or _share(others, _only("manner")) >= 0.5:
            continue
        if _share(kept_names, _only("manner")) > 0.5 and not is_plain and _share(others, _only(*_NO_CLASS)) < 0.5:
            continue  # as in tilt_left and roll_left
        recur = [_share(side, elsewhere.issuperset) >= 0.5 for side in (kept_names, others)]
        is_code = [_share(side, _only(*_NO_CLASS)) > 0.5 for side in (kept_names, others)]
        has_activities = any(map(is_everyday, chain(*kept_names))) or are_activities(kept_names)
        if (
            (has_activities and _share(kept_names, is_activity) > _share(others, is_activity))
            or is_plain
            or is_code == [False, True]
            or (recur == [True, False] and not is_code[0])
        ):
            options.append((crossed, -sum(len(other) for _, other in split.values()), split))
        elif not recur[1] and not is_code[0] and not any(map(is_everyday, chain(*others))):
            both = (some(sorted({spelled(name) for name in side}), 4) for side in (kept_names, others))
            level.question = level.question or "({}), ({}) or both".format(*both)
    if not options:
        return False
    split = max(options, key=lambda option: option[:2])[2]
    # A name such as sit_down has no such field, though it has as many words.
    split = {name: parts for name, parts in split.items() if not all(map(_is_of_a_class, parts[1]))}
    level.left_out |= {word for _, other in split.values() for word in other if not _is_of_a_class(word)}
    level.names = [_part_of(name, split[name][0]) if name in split else name for name in level.names]
    level.question = ""
    return bool(split)


def _is_of_a_class(word: Word) -> bool:
    return word.kind == "manner" or is_everyday(word)


def _part_of(name: Name, part: Name) -> Name:
    """As this name spells it."""
    return name[: len(part)] if name[: len(part)] == part else name[-len(part) :]


def class_level(levels: Sequence[Level], needs_activities: bool) -> Level | None:
    """The outermost level whose names tell the recordings apart, if none names activities; or one that names one."""
    telling = [level for level in levels if len(level.classes) > 1]
    active = [level for level in levels if any(map(is_activity, level.classes))]
    ranked = [level for level in telling if level in active] + ([] if needs_activities else telling) + active
    return ranked[0] if ranked else None


def people(names: Sequence[Name], classes: Sequence[Name]) -> list[str | None]:
    """Whose each recording is, from all the words of its path and those of its class; or None.

    That is its word such as s01, or else its first word of no known meaning, if those recur between classes.
    """
    for kinds in (("person",), ("other", "code")):
        fit = [
            [word for word in name if word.kind in kinds and word not in own]
            for name, own in zip(names, classes, strict=True)
        ]
        fit = [[word for word in own if word.kind != "code" or word.text.isupper()] for own in fit]  # not take aa
        constant = set(fit[0]).intersection(*fit)
        found = [next((word for word in own if word not in constant), None) for own in fit]
        seen = defaultdict(set)
        for word, own in zip(found, classes, strict=True):
            seen[word].add(own)
        is_alone = kinds == ("person",) and len(set(classes)) == 1
        spellings = {word: word.text for word in reversed(found) if word}
        sound = [word for word in found if word and (seen[word] == {()} or len(seen[word]) > 1 or is_alone)]
        if len(spellings) > 1 and len(sound) > 0.7 * len(names):
            return [spellings[word] if word else None for word in found]
    return [None] * len(names)
