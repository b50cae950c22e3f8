"""A name cut into words, and what each word is by itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from harda.data.recording import class_key

Kind = Literal["activity", "manner", "person", "code", "plain", "other"]

_KINDS: dict[Kind, str] = {  # in order of trial
    "person": r"(s|p|u|id|sub(j|ject)?|user|participant|person|patient|volunteer)[\W_]*\d+",
    # What recurs as a class does, and is none: days, takes and places, and the words of any file's name.
    "plain": (
        r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun|to|yester|week)?(day)?|jan(uary)?|feb(ruary)?|mar|apr(il)?|may|"
        r"june?|july?|aug(ust)?|sept?(ember)?|oct(ober)?|nov(ember)?|dec(ember)?|morning|(after)?noon|evening|night|"
        r"week(end)?|month|hour|first|second|third|last|later|before|after|pre|post|old|new|final|copy|backup|"
        r"sess(ion)?|rec(ord(ing)?)?|trial|take|part|set|rep|round|visit|block|chunk|segment|clip|exp(eriment)?|"
        r"data(set)?|log|file|export|output|capture|sample|signal|sheet|raw|clean(ed)?|processed|(un)?label+ed|all|"
        r"combined|merged|test(ing)?|training|val(id|idation)?|untitled|unknown|misc|other|calib(ration)?|"
        r"activit(y|ies)|gestures?|sub(ject)?|user|participant|person|patient|sensors?|device|imu|csi|phone|watch|"
        r"home|lab|office|room|kitchen|garden|indoors?|outdoors?|and|of|"
        r"((left|right|front|back|jacket|pants?|trousers?)[\W_]*)?(wrist|hand|ankle|hip|waist|chest|thigh|pocket)"
    ),
    "activity": (
        r"[a-z]*[aeiouy][a-z]+ing|(ly|up|down)(ing|stairs?)|(activity|class|gesture|exercise|label)[\W_]*\d+|stationary|"
        r"(walk|run|jog|sit|stand|lie|lay|sleep|rest|idle|still|null|jump|fall|cycle|bike|swim|row|drive|eat|drink|"
        r"squat|wave|clap|punch|kick|climb|stair|dance|lift|swipe|shake|circle)s?"
    ),
    "manner": r"left|right|up|down|in|out|to|front|back|side|(for|back)wards?|fast|slow|normal|heavy|light|open|close",
    "code": r"[a-z]{1,2}\d*",
}
_IDENTIFIER = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<![a-z\d])(?=[a-f]*\d)[0-9a-f]{8,}(?![a-z\d])|(?<=\d)t(?=\d)|"
    r"(?<=\d\d)(z|\W?[ap]m)(?![a-z])|(?<![a-z\d])\d+(min|sec)s?(?![a-z])|^\d+",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+")
_WITHIN_A_WORD = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[a-zA-Z]{3}\d)(?=[a-z])")


@dataclass(frozen=True)
class Word:
    """Words are equal if they differ only in letter case, or in the count at their end."""

    key: str
    kind: Kind = field(compare=False)
    text: str = field(compare=False)
    mark: str = field(compare=False)  # what parts it from the word before
    count: str = field(default="", compare=False)  # the digits that ended it


Name = tuple[Word, ...]


def cut(name: str, known: frozenset[str] = frozenset()) -> Name:
    """The words of a name, without its counts, dates, durations and serial numbers. `known` classes are activities."""
    name = _IDENTIFIER.sub(" ", name[:255])
    spans, found, last_end = list(_spans(name)), [], 0
    while spans:
        start, end = spans.pop(0)
        if spans and kind_of(name[start : spans[0][1]].casefold()) in ("person", "plain", "activity"):
            pair = name[start : spans[0][1]]
            if not pair.isalpha() or kind_of(pair.casefold()) == "plain":  # subject_3, left wrist or BackPocket
                end = spans.pop(0)[1]
        text, count = name[start:end], ""
        if kind_of(text.casefold()) in ("other", "code"):
            text = text.rstrip("0123456789")
            count = name[start + len(text) : end]
        if text:
            kind = "activity" if class_key(text) in known else kind_of(text.casefold())
            found.append(Word(re.sub(r"[\W_]", "", class_key(text)), kind, text, name[last_end:start], count))
        last_end = end
    return tuple(found)


def _spans(name: str) -> Iterator[tuple[int, int]]:
    for word in _WORD.finditer(name):
        start = word.start()
        for piece in _WITHIN_A_WORD.split(word[0]):
            yield start, (start := start + len(piece))


def kind_of(word: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, word)), "other")


def is_everyday(word: Word) -> bool:
    """Whether it is an activity by more than its ending, which living_room and Xiaoming have too."""
    stems = (word.key[:-3], word.key[:-4], word.key[:-3] + "e", word.key[:-4] + "ie")
    return word.kind == "activity" and (not word.key.endswith("ing") or "activity" in map(kind_of, stems))


def spelled(name: Name) -> str:
    """Its words as they were written, with the marks between them."""
    return "".join((word.mark if place else "") + word.text for place, word in enumerate(name))


def counted(word: Word) -> Word:
    """For where its count is part of it, as in male1 or turn180."""
    return replace(word, key=word.key + word.count, text=word.text + word.count, count="")


def count_of(name: Name, *kinds: Kind) -> int:
    return sum(word.kind in kinds for word in name)


def without_suffix(name: str) -> str:
    return re.sub(r"\.[a-z]\w{1,6}(\.gz)?$", "", name, flags=re.IGNORECASE)


def series(name: str) -> str:
    """A name without its count or its date: walk, for walk_02.csv, walk.8f3a.csv or walk (2).csv."""
    return re.sub(r"[\W_]*\d[\W\d_]*$|^\d[\W\d_]*", "", re.sub(r"(?<=\d)T(?=\d)", "-", name.partition(".")[0]))
