"""From a study's definition to its cells, with everything checked before any work starts."""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from pda_plugins.data.errors import InputError, check_known, unknown_name
from pda_plugins.data.split import Split
from pda_plugins.study.cells import Cell, ListRules, Variant, content_key
from pda_plugins.study.code import code_digest
from pda_plugins.study.curves import Question
from pda_plugins.study.datasets import Dataset, Source
from pda_plugins.study.definition import ModelSection, parse_study, read_definition
from pda_plugins.study.frontier import check_split
from pda_plugins.study.spec import parse_model
from pda_plugins.study.tuning import check_tuning

MAX_CELLS = 100_000
_DATA_PARTS = ("log", "train", "validation", "test")


class Plan:
    """Making one checks the keys and hashes the files. `cells` also builds models and reads rows.

    `study` is a YAML file or the same as a dict. Relative paths start from `data_dir`, or else from
    the file's folder. Errors name their key if `name_keys`.
    """

    def __init__(
        self, study: Any, data_dir: str | PathLike[str] | None = None, name_keys: bool = True
    ) -> None:
        is_file = isinstance(study, str | PathLike)
        folder = Path(data_dir or (Path(study).parent if is_file else ""))
        self.study = parse_study(read_definition(study) if is_file else study)
        self._name_keys = name_keys
        self.seeds = list(dict.fromkeys(self.study.seeds))
        self.judging = ListRules(
            tuple(sorted(set(self.study.k))), self.study.ties, self.study.min_rating
        )
        self.frontier = self._read_frontier()
        named = [getattr(section, part) for section in self.study.data for part in _DATA_PARTS]
        self.input_files = [folder / name for name in named if isinstance(name, str | PathLike)]
        self.identities: dict[str, dict[str, Any]] = {}
        self._sources: list[Source] = []
        for n, section in enumerate(self.study.data):
            with self._at(f"data[{n}]"):
                source = Source(section, self.study.split, folder, self.study.repeats)
                if source.name in self.identities:
                    raise InputError(f"Two data sets are called {source.name!r}. Give each a name.")
                self.identities[source.name] = source.identity()
                self._sources.append(source)

        self.variants: dict[str, list[Variant]] = {name: [] for name in self.identities}
        self.versions: dict[str, str] = {}
        self._entries: list[tuple[Variant, dict[str, str], int]] = []
        for n, entry in enumerate(self.study.models):
            with self._at(f"models[{n}]"):
                self._add(entry, n)
        self._check_rows()

    @contextmanager
    def _at(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self._name_keys:
                raise
            raise InputError(f"{key}: {error}") from error

    def _read_frontier(self) -> Question | None:
        section = self.study.frontier
        if section is None:
            return None
        with self._at("frontier"):
            return Question.read(section.metric, section.methods, self.judging.k[0])

    def _add(self, entry: ModelSection, position: int) -> None:
        spec = parse_model(entry.model)
        for name, times in Counter(
            [*spec.options, *entry.options, *entry.grid, *entry.tune]
        ).items():
            if times > 1:
                raise InputError(f"{name} is set twice, among the text, options, grid and tune.")
        check_known("data set", entry.data or (), self.variants)
        _check_size(math.prod(map(len, entry.grid.values())) * len(self.seeds) + len(self._entries))
        tuning = self.study.tuning
        if entry.tuning is not None:
            tuning = tuning.model_copy(update=entry.tuning.model_dump(exclude_unset=True))
        code = code_digest(spec)
        for values in product(*entry.grid.values()):
            varied = dict(zip(entry.grid, values, strict=True))
            options = entry.options | varied
            label = _label(entry.name, varied) if entry.name else _label(entry.model, options)
            if entry.tune and not entry.name:
                label += " tuned"
            variant = Variant(
                label, entry.model, options, entry.tune, tuning if entry.tune else None, code
            )
            self._entries.append((variant, variant.versions(), position))
            self.versions |= self._entries[-1][1]
            for name in entry.data or self.variants:
                self.variants[name].append(variant)

    def _check_rows(self) -> None:
        labels = {name: [variant.label for variant in own] for name, own in self.variants.items()}
        for name, own in labels.items():
            if not own:
                raise InputError(f"models: no model runs on the data set {name!r}.")
            if len(set(own)) < len(own):
                twice = Counter(own).most_common(1)[0][0]
                raise InputError(f"models: {twice!r} stands twice. Drop one, or give it a name.")
        known = [label for own in labels.values() for label in own]
        _check_size(len(known) * len(self.seeds))
        if self.study.baseline is not None and self.study.baseline not in known:
            with self._at("baseline"):
                raise unknown_name("model", self.study.baseline, known)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two studies only if all that they write is."""
        study = self.study
        settings = [study.name, study.baseline, study.factors, self.seeds, self.judging]
        work = [list(self.identities.items()), self.variants, self.versions, self.frontier]
        return content_key([*work, settings])

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        loaded = {}
        for n, source in enumerate(self._sources):
            with self._at(f"data[{n}]"):
                loaded[source.name] = source.load()
        return loaded

    @cached_property
    def cells(self) -> list[Cell]:
        """In an order that lets a worker split each data set once per seed."""
        factors = self.study.factors
        # Frameworks print as they please, and standard output is for results.
        with redirect_stdout(sys.stderr):
            for variant, versions, position in self._entries:
                trial = Cell(
                    "", "", 0, None, self.seeds[0], variant, factors, self.judging, versions
                )
                with self._at(f"models[{position}]"):
                    trial.build()
                    check_tuning(trial)
        versions_of = {id(variant): versions for variant, versions, _ in self._entries}
        cells: list[Cell] = []
        self.split_notes: dict[str, dict[int, list[str]]] = {name: {} for name in self.identities}
        self.test_users: dict[str, int] = {}
        for n, (name, dataset) in enumerate(self.datasets.items()):
            data_key = content_key(self.identities[name])
            for seed in self.seeds:
                with self._at(f"data[{n}]"):
                    splits = dataset.splits(seed)
                    if self.frontier is not None:
                        for split in splits:
                            check_split(split, self.frontier)
                self.split_notes[name][seed] = [*map(repr, splits), _describe(splits)]
                self.test_users[name] = sum(split.test.n_users for split in splits)
                _check_size(len(cells) + len(splits) * len(self.variants[name]))
                for place, variant in product(range(len(splits)), self.variants[name]):
                    fold = splits[place].fold or (place + 1 if len(splits) > 1 else None)
                    rest = (factors, self.judging, versions_of[id(variant)], self.frontier)
                    cells.append(Cell(name, data_key, place, fold, seed, variant, *rest))
        return cells


def _label(text: str, options: dict[str, Any]) -> str:
    added = ", ".join(f"{name}={value}" for name, value in options.items())
    if not added:
        return text
    return f"{text[:-1]}, {added})" if text.endswith(")") else f"{text}({added})"


def _check_size(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(f"The study has over {MAX_CELLS:,} cells, which is the limit.")


def _describe(splits: list[Split]) -> str:
    if len(splits) == 1:
        return repr(splits[0])

    def sizes(counts: list[int]) -> str:
        low, high = min(counts), max(counts)
        return f"{low:,}" if low == high else f"{low:,} to {high:,}"

    names = " and ".join(dict.fromkeys(split.description for split in splits))
    test_users = [split.test.n_users for split in splits]
    causes = dict.fromkeys(c for split in splits for c, count in split.dropped.items() if count)
    task = " Repeats count as hits." if splits[0].train.repeats else ""
    dropped = [f"{sizes([s.dropped.get(cause, 0) for s in splits])} {cause}" for cause in causes]
    return (
        f"{len(splits)} {names}, each with {sizes([len(split.train) for split in splits])} "
        f"training rows and {sizes(test_users)} test users ({sum(test_users):,} in all). "
        f"Dropped rows: {', '.join(dropped) or 'none'}.{task}"
    )
