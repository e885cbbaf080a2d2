"""What a study file may say."""

from datetime import date
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from pda_plugins.data.errors import InputError, check_known
from pda_plugins.data.limits import MAX_K

_MAX_FILE_BYTES = 1_000_000
_PROTOCOLS: dict[str, dict[str, dict[str, Any]]] = {
    "zhang": {"study": {"split": "stage", "k": [20, 50]}, "tuning": {"metric": "Recall@20"}},
    "daniil": {"study": {"split": "users", "k": 10, "ties": "id"}, "tuning": {"metric": "RMSE"}},
}
T = TypeVar("T")
OneOrMore = Annotated[
    list[T],
    BeforeValidator(
        lambda value: list(value) if isinstance(value, list | tuple | range) else [value]
    ),
    Field(min_length=1),
]
Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Moment = float | str | date


class Section(BaseModel):
    """A mapping that refuses unknown keys. A bare value in its place sets its first key."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {next(iter(cls.model_fields)): given}
        check_known("key", given, cls.model_fields)
        return given


class SplitSection(Section):
    """Without `kind`, `at`, `n_folds`, `column` or `horizon` says which; otherwise "stage"."""

    kind: (
        Literal["stage", "time", "random", "last", "users", "column", "rolling", "replay"] | None
    ) = None
    min_count: Count = 1
    seed: Seed | None = None
    n_stages: int | None = None
    stage_by: str | None = None
    filter_on: str | None = None
    at: Moment | None = None
    n_folds: int | None = None
    column: str | int | None = None
    test_share: float | None = None
    validation_share: float | None = None
    n: int | None = None
    horizon: float | str | None = None
    refit: bool | None = None
    repeats: bool | None = None


class DataSection(Section):
    log: Any = None
    name: str | None = None
    train: Any = None
    validation: Any = None
    test: Any = None
    user: str | int | None = None
    item: str | int | None = None
    rating: str | int | None = None
    timestamp: str | int | None = None
    time_format: str | None = None
    min_train_rating: float | None = None
    missing_ids: Literal["drop", "keep"] | None = None
    encoding: str | None = None
    header: bool | None = None
    layout: Literal["long", "wide"] | None = None
    sheet: str | None = None
    start: Moment | None = None
    end: Moment | None = None
    scenario: Annotated[int, Field(ge=1, le=5)] | None = None
    scenario_seed: Seed = 0
    split: SplitSection | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        parts = [part is not None for part in (self.train, self.test, self.validation)]
        if any(parts) if self.log is not None else not all(parts[:2]):
            raise ValueError("Give either log, or train and test (and perhaps validation)")
        return self


class Range(Section):
    """Its values take the type of their option."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        return self


def _range_or_list(values: Any) -> Any:
    if isinstance(values, dict):
        return Range.model_validate(values)
    if isinstance(values, list) and values:
        return TypeAdapter(list[JsonValue]).validate_python(values)
    raise ValueError("Give a list of values, or low and high")


class Tuning(Section):
    metric: str = "Recall@20"
    direction: Literal["maximize", "minimize"] | None = None
    search: Literal["grid", "tpe"] = "grid"
    trials: Annotated[int, Field(ge=1, le=10_000)] = 20


class ModelSection(Section):
    model: str
    name: str | None = None
    options: dict[str, JsonValue] = {}
    grid: dict[str, OneOrMore[JsonValue]] = {}
    tune: dict[str, Annotated[Any, BeforeValidator(_range_or_list)]] = {}
    tuning: Tuning | None = None
    data: OneOrMore[str] | None = None


class FrontierSection(Section):
    metric: str
    methods: OneOrMore[str] | None = None


class Study(Section):
    data: OneOrMore[DataSection]
    models: OneOrMore[ModelSection]
    name: str = "Popularity bias study"
    protocol: Literal["zhang", "daniil"] | None = None
    split: SplitSection = Field(default_factory=SplitSection)
    seeds: OneOrMore[Seed] = [0]
    k: OneOrMore[Annotated[Count, Field(le=MAX_K)]] = [20]
    factors: Count = 64
    ties: Literal["random", "id"] = "random"
    min_rating: float | None = None
    repeats: bool | None = None
    tuning: Tuning = Field(default_factory=Tuning)
    baseline: str | None = None
    frontier: FrontierSection | None = None


def read_definition(path: str | PathLike[str]) -> Any:
    """The content of a YAML file. This parser reads 1e-3 as a number, and refuses repeated keys."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if not Path(path).is_file():
        cause = (
            " is a folder. Name the file in it"
            if Path(path).is_dir()
            else ": there is no such file"
        )
        raise InputError(f"{path}{cause}.")
    if Path(path).stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path} is over {_MAX_FILE_BYTES:,} bytes, the limit for a study file.")
    try:
        parser = YAML(typ="safe", pure=True)
        document = parser.compose(Path(path))
        if _expanded_size(document, {}) > _MAX_FILE_BYTES:
            raise InputError(f"{path} has over {_MAX_FILE_BYTES:,} values, counting aliases.")
        return None if document is None else parser.constructor.construct_document(document)
    except (YAMLError, RecursionError) as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        raise InputError(f"{path} is not valid YAML: {cause}") from error


def _expanded_size(node: Any, known: dict[int, int]) -> int:
    if id(node) not in known:
        parts = node if isinstance(node, tuple) else getattr(node, "value", "")
        inner = () if isinstance(parts, str) else parts
        known[id(node)] = 1 + sum(_expanded_size(part, known) for part in inner)
    return known[id(node)]


def parse_study(given: Any) -> Study:
    """Check a study's keys and values, and fill in its protocol's defaults."""
    if not isinstance(given, dict):
        raise InputError("A study is a mapping, with at least the keys data and models.")
    if (protocol := _PROTOCOLS.get(str(given.get("protocol")))) is not None:
        tuning = given.get("tuning", {})
        tuning = protocol["tuning"] | tuning if isinstance(tuning, dict) else tuning
        given = protocol["study"] | given | {"tuning": tuning}
    try:
        return Study.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        # The rest of a location names the members of a union.
        known = [p for p in first["loc"] if p not in ("str", "int", "float", "date")]
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in known).lstrip(".")
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(
            f"{key or 'The study'}: {cause}{'' if cause.endswith('?') else '.'}"
        ) from None
