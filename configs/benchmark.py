"""The schema of a benchmark's TOML file."""

import itertools
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from harda.configs import PRESETS, check, merged, read_toml
from harda.configs.schema import LabelCount, Names, Settings, Strict, split_commas
from harda.errors import HardaError

MAJORITY, FOREST, ORACLE, SOURCE_ONLY = "majority", "forest", "oracle", "source-only"
DEFAULT, NO_TARGET = "default", "no-target"  # rows: harda as it comes, and the same with no target
NO_LOSS = (MAJORITY, FOREST, ORACLE)  # rows that name no subclass of Method
MOST_CANDIDATES = 1000
Rule = Literal["source", "other-pairs", "agreement", "oracle"]
TargetMix = Literal["idle", "half"]
Metric = Literal["weighted_f1", "macro_f1", "accuracy", "f1_without_null", "event_f1"]


def dotted(values: Mapping[str, Any]) -> dict[str, Any]:
    """{"iimt": {"alpha": 1}} as {"iimt.alpha": 1}."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        inner = dotted(value) if isinstance(value, Mapping) else {"": value}
        flat |= {f"{key}.{name}" if name else key: each for name, each in inner.items()}
    return flat


def _lists_by_key(values: dict[str, Any]) -> dict[str, list[Any]]:
    flat = dotted(values)
    for key, each in flat.items():
        if key in ("method", "seed"):
            raise ValueError(f"{key} cannot be tuned: use `{key}s`")
        if not (isinstance(each, list) and each):
            raise ValueError(f"give {key} a list of values to try, such as [0.1, 1]")
    return flat


Search = Annotated[dict[str, Any], AfterValidator(_lists_by_key)]  # for each setting, the values to try
Rules = Annotated[tuple[Rule, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]


class Pair(Strict):
    """Written as "a>b" or "a,b>c", or as a table where the pair needs settings of its own."""

    source: Names
    target: str
    metric: Metric | None = None  # in place of the benchmark's
    of_all: bool = False  # the sources are all the other domains, and a table need not list them
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value.count(">") != 1:
            raise ValueError("write a pair as 'source>target'")
        return dict(zip(("source", "target"), map(str.strip, value.split(">")), strict=True))

    def __str__(self) -> str:
        return f"{'others' if self.of_all else ','.join(self.source)}>{self.target}"

    def __hash__(self) -> int:
        return hash(str(self))


class Row(Strict):
    """A method's name, or a table with a `name`, values to `tune` and any keys of `Settings`."""

    model_config = ConfigDict(extra="allow")
    name: str
    tune: Search = {}  # noqa: RUF012

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if value in (DEFAULT, NO_TARGET):
            value = {"name": value, "method": "iimt" if value == DEFAULT else SOURCE_ONLY, "recipe": "auto"}
        value = {"method": value} if isinstance(value, str) else value
        return {"name": value.get("method", "iimt")} | value if isinstance(value, dict) else value

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class Published(Strict):
    """Figures from a paper, shown only beside a data set that was prepared as `protocol`."""

    name: str
    protocol: str
    scores: dict[str, float] = {}  # noqa: RUF012 (by pair)
    mean: float | None = None


class Benchmark(Strict):
    title: str = ""  # text above the table
    note: str = ""  # text below it
    dataset: str | None = None  # what `harda prepare` calls the raw files that are given with --data
    # The options of `harda prepare` for those files.
    prepare: dict[str, str] = {}  # noqa: RUF012
    metric: Metric = "macro_f1"  # the score; `event_f1` needs `events` in the settings
    seeds: PositiveInt = 3  # how many
    # Each is "a>b" or "a,b>c", or a table with `source`, `target`, and its own `metric` and `settings`.
    pairs: tuple[Pair, ...] = Field(min_length=1)
    # The rows. Each is a name, or a table with a `method`, a `name`, values to `tune`, and any of a run's settings.
    methods: tuple[Row, ...] = Field(min_length=1)
    # A run's settings for every row, where `recipe` is by default `paper`. A pair's override them, and a row's override
    # those.
    settings: dict[str, Any] = {}  # noqa: RUF012
    # Values to try for every row that trains by a method, except `default` and `no-target`. A row may have 1,000
    # combinations.
    tune: Search = {}  # noqa: RUF012
    # The rules that choose among them; a tuned row has a line for each.
    choose_by: Rules = Field(("source",), min_length=1)
    against: str | None = None  # the row that the others are tested against; by default the last ranked one
    target_mix: TargetMix | None = None  # in place of the target's train windows as they are
    target_labels: LabelCount | None = None  # handed to every row that adapts
    published: tuple[Published, ...] = ()  # figures from a paper, shown only beside that paper's data and protocol

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for names in ([row.name for row in self.rows], [str(pair) for pair in self.pairs], [*map(str, self.choose_by)]):
            if twins := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{twins[0]!r} is listed twice. Remove one, or give each method its own name")
        ranked = [row.name for row in self.rows if row.settings.get("method") not in (MAJORITY, ORACLE)]
        if self.against and self.against not in ranked:
            raise ValueError(f"`against` must be one of the rows {', '.join(ranked)}, and not {self.against!r}")
        return self

    @property
    def rows(self) -> list[Row]:
        """The methods with their baselines: the majority class, source-only, and before `default`, `no-target`."""
        names, rows = [row.name for row in self.methods], list[Row]()
        for row in self.methods:
            if row.name == DEFAULT and NO_TARGET not in names:
                rows.append(row.model_copy(update={"name": NO_TARGET, "method": SOURCE_ONLY}))
            rows.append(row)
        present = {*names, *(row.settings["method"] for row in rows if row.settings.keys() == {"method"})}
        return [*(Row.model_validate(name) for name in (MAJORITY, SOURCE_ONLY) if name not in present), *rows]

    def settings_for(self, pair: Pair, row: Row, origin: object, tuned: Mapping[str, Any] | None = None) -> Settings:
        """The benchmark's settings, overridden by the pair's, those by the row's, and those by the `tuned` values."""
        values = merged(merged({"recipe": "paper"} | self.settings, pair.settings), row.settings)
        for key, value in (tuned or {}).items():
            for name in reversed(key.split(".")):
                value = {name: value}
            values = merged(values, value)
        if "seed" in values:
            raise HardaError(f"{origin}: a benchmark sets each cell's seed itself. Give their number as `seeds`.")
        return check(Settings, values, origin)

    def search(self, row: Row, unread: Collection[str] | None) -> list[dict[str, Any]]:
        """Every combination of the values that the row tunes. The table's search leaves alone what a row sets itself.

        `unread` are the tables of other methods than the row's. It is None for a row with no loss, which tunes nothing.
        """
        for key in row.tune:
            if unread is None or key.split(".")[0] in unread:
                raise HardaError(f"The row {row.name} cannot tune {key}, which is no setting of its method.")
        if unread is None:
            return [{}]
        own, shared = dotted(row.settings), {} if row.name in (DEFAULT, NO_TARGET) else self.tune
        lists = {key: each for key, each in shared.items() if key not in own and key.split(".")[0] not in unread}
        lists |= row.tune
        if (count := math.prod(map(len, lists.values()))) > MOST_CANDIDATES:
            raise HardaError(f"The row {row.name} has {count:,} settings to try. The limit is {MOST_CANDIDATES:,}.")
        return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]

    def with_values(self, **values: Any) -> Self:
        """With those of a command's options that were given."""
        given = {key: value for key, value in values.items() if value is not None}
        return check(type(self), dict(self) | given, "Options")

    def with_events(self, events: Any, false_alarms: Any) -> Self:
        """With these settings in every row. With `events`, the table and its ranks rest on event F1."""
        given = {"events": events, "false_alarms": false_alarms}
        changes: dict[str, Any] = {"settings": self.settings | {key: x for key, x in given.items() if x is not None}}
        if events is not None:
            pairs = tuple(pair.model_copy(update={"metric": None}) for pair in self.pairs)
            changes |= {"metric": "event_f1", "pairs": pairs, "published": ()}
        return self.model_copy(update=changes)

    def with_rows(self, names: str | None) -> Self:
        """Only these rows, with commas between, and source-only. A name that is no row is taken for a method."""
        if names is None:
            return self
        wanted = split_commas(names)
        rows = {row.name: row for row in self.rows if row.name in (*wanted, SOURCE_ONLY)}
        rows |= {name: Row.model_validate(name) for name in wanted if name not in rows}
        against = self.against if self.against in rows else None
        return self.model_copy(update={"methods": tuple(rows.values()), "against": against})

    def with_steps(self, steps: int | None) -> Self:
        """With these steps in place of any that the file gives or tunes."""
        if steps is None:
            return self

        def without_steps(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: each for key, each in values.items() if key != "steps"}

        rows = [Row(name=row.name, tune=without_steps(row.tune), **without_steps(row.settings)) for row in self.methods]
        changes = {
            "methods": tuple(rows),
            "pairs": tuple(
                pair.model_copy(update={"settings": pair.settings | {"steps": steps}}) for pair in self.pairs
            ),
            "tune": without_steps(self.tune),
            "note": f"{self.note} Every method was given {steps} steps.".strip(),
        }
        return self.model_copy(update=changes)


def find_benchmark(name: str) -> tuple[Benchmark, Path]:
    """A preset by its name, or a user's TOML file."""
    presets = {path.stem: path for path in sorted((PRESETS / "benchmarks").glob("*.toml"))}
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise HardaError(f"Unknown benchmark {name!r}. Choose from {', '.join(presets)}, or give a TOML file.")
    return check(Benchmark, read_toml(path), path), path
