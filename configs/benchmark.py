"""The schema of a benchmark's TOML file."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, model_validator

from harda.configs import PRESETS, check, merged, read_toml
from harda.configs.schema import Names, Settings, Strict
from harda.errors import HardaError

MAJORITY, FOREST, ORACLE, SOURCE_ONLY = "majority", "forest", "oracle", "source-only"
DEFAULT, NO_TARGET = "default", "no-target"  # rows: harda as it comes, and the same with no target
TargetMix = Literal["idle", "half"]
Metric = Literal["weighted_f1", "macro_f1", "accuracy", "f1_without_null"]


class Pair(Strict):
    """Written as "a>b" or "a,b>c", or as a table where the pair needs settings of its own."""

    source: Names
    target: str
    metric: Metric | None = None  # in place of the benchmark's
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
        return f"{','.join(self.source)}>{self.target}"


class Row(Strict):
    """A method's name, or a table with a `name` and any keys of `Settings`."""

    model_config = ConfigDict(extra="allow")
    name: str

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
    title: str = ""
    note: str = ""
    dataset: str | None = None  # what `harda prepare` calls it
    prepare: dict[str, str] = {}  # noqa: RUF012 (that command's options)
    metric: Metric = "macro_f1"
    seeds: PositiveInt = 3
    pairs: tuple[Pair, ...] = Field(min_length=1)
    methods: tuple[Row, ...] = Field(min_length=1)
    settings: dict[str, Any] = {}  # noqa: RUF012
    target_mix: TargetMix | None = None  # in place of the target's train windows as they are
    published: tuple[Published, ...] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for names in ([row.name for row in self.rows], [str(pair) for pair in self.pairs]):
            if twins := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"{twins[0]!r} is listed twice. Remove one, or give each method its own name")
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

    def settings_for(self, pair: Pair, row: Row, origin: object) -> Settings:
        """The benchmark's settings, overridden by the pair's, and those by the row's."""
        values = merged(merged({"recipe": "paper"} | self.settings, pair.settings), row.settings)
        if "seed" in values:
            raise HardaError(f"{origin}: a benchmark sets each cell's seed itself. Give their number as `seeds`.")
        return check(Settings, values, origin)


def find_benchmark(name: str) -> tuple[Benchmark, Path]:
    """A preset by its name, or a user's TOML file."""
    presets = {path.stem: path for path in sorted((PRESETS / "benchmarks").glob("*.toml"))}
    path = presets.get(name, Path(name))
    if not path.is_file():
        raise HardaError(f"Unknown benchmark {name!r}. Choose from {', '.join(presets)}, or give a TOML file.")
    return check(Benchmark, read_toml(path), path), path
