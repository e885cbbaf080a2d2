"""One of our models as a Cornac model. It converts ids and calls the core."""

import io
import logging
import secrets
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from cornac.data import Dataset
from cornac.exception import ScoreException
from cornac.models import Recommender as CornacRecommender

from pda_cornac.dataset import ids_of, is_copy, is_part_of_split, source_log, to_log
from pda_plugins.adapter import (
    Array,
    FactorModel,
    InputError,
    Interactions,
    Offer,
    Recommender,
    build_model,
    find,
    fit_depends_on_split,
    load,
)

logger = logging.getLogger("pda_plugins.cornac")


class CoreModel(CornacRecommender):
    """Takes the core model's options, four of them under Cornac's names.

    These are `k` (factors), `max_iter` (epochs), `lambda_reg` (l2) and `num_threads`. `verbose`
    shows the progress bar. A wrapper also takes `model`: text such as "PD(factors=32)", or one
    of our models. After `fit`, `core` is the fitted core model.
    """

    offer: ClassVar[Offer]
    val_set: Dataset | None
    callbacks: Sequence[Callable[..., Any]] = ()  # each is called with (model, epoch, logs)
    _awaits_test_rows = False  # whether the forecast rests on a guess about the split
    _same_items = False  # whether Cornac's indices are the core's codes, as under StageSplit

    def __init__(
        self, name: str | None = None, trainable: bool = True, verbose: bool = False, **options: Any
    ) -> None:
        super().__init__(name or type(self).__name__, trainable, verbose)
        self.core = self._new_core(options)
        self._defaults: dict[str, Any] = {}
        self.__dict__.update(options)
        self._fill_in_defaults()

    def _fill_in_defaults(self) -> None:
        """Cornac expects each option as an attribute."""
        ours = dict(self.core.options)
        if self.offer.wraps and "model" not in vars(self):
            self._defaults["model"] = None
        for name, key in self.offer.keys.items():
            if key not in vars(self):
                self._defaults[key] = ours[name]
        self.__dict__.update(self._defaults | vars(self))

    @classmethod
    def _keys(cls) -> list[str]:
        keys = list(cls.offer.keys.values())
        return [*keys, "model"] if cls.offer.wraps else keys

    @classmethod
    def _get_init_params(cls) -> list[str]:
        return sorted(["name", "trainable", "verbose", *cls._keys()])

    def _changed(self) -> dict[str, Any]:
        """The options that the user set. The others' defaults can depend on them."""
        changed = {}
        for key in vars(self).keys() & self._keys():
            value, default = getattr(self, key), self._defaults.get(key, ...)
            if type(value) is not type(default) or value != default:
                changed[key] = value
        return changed

    def _new_core(self, given: dict[str, Any] | None = None) -> Recommender:
        given = dict(self._changed() if given is None else given)
        wrapped = given.pop("model", None) if self.offer.wraps else None
        # As elsewhere in Cornac, no seed is a random one, and 0 threads are all.
        given["num_threads"] = given.get("num_threads") or None
        if given.get("seed", 0) is None:
            given["seed"] = secrets.randbits(32)
        options = dict(self.offer.parse(given)) | {"progress": bool(self.verbose)}
        if isinstance(wrapped, str):
            shared = {name: options[name] for name in ("seed", "threads", "progress")}
            wrapped = build_model(wrapped, **shared)
        elif isinstance(wrapped, CoreModel):
            wrapped = wrapped._new_core()
        if wrapped is not None:
            options["model"] = wrapped
        return self.offer.core_class(**options)

    def clone(self, new_params: dict[str, Any] | None = None) -> Self:
        """As Cornac's, but a misspelt parameter is an error and not a search over nothing."""
        # `load` turns `trainable` off to keep what was learned, of which a clone has nothing.
        trainable = self.trainable or self.is_fitted
        cornacs = {"name": self.name, "trainable": trainable, "verbose": self.verbose}
        model = type(self)(**cornacs | self._changed() | (new_params or {}))
        model.callbacks = self.callbacks
        return model

    def fit(self, train_set: Dataset, val_set: Dataset | None = None) -> Self:
        """Train, stopping early on `val_set` if there is one and restoring the best epoch."""
        if not self.trainable and not self.is_fitted:
            raise InputError(f"{self.name} has learned nothing yet, so it needs trainable=True.")
        super().fit(train_set, val_set)
        self._awaits_test_rows = False
        if not self.trainable:
            self._match_indices(self.core.log)
            return self
        # To a model that predicts ratings, 0 is a rating like any other.
        self._fit_core(to_log(train_set, keep_refusals=self._new_core().predicts_ratings))
        if fit_depends_on_split(self.core) and self.core.record.task.cut_in_time is None:
            self._awaits_test_rows = is_part_of_split(train_set)
        return self

    def _fit_core(self, train: Interactions) -> None:
        validation = None if self.val_set is None else to_log(self.val_set)
        self.core = core = self._new_core()
        self._match_indices(train)
        if self.callbacks and isinstance(core, FactorModel):  # the others have no epochs
            core.listen(self._call_back)
        try:
            core.fit(train, validation)
        except InputError as error:
            self.is_fitted = False
            if train.timestamps is None and "needs timestamps" in str(error):
                raise InputError(
                    f"{self.name} needs timestamps. Read the data with fmt='UIRT', and pass "
                    "fmt='UIRT' to the evaluation method too. PDG and MostPop need none."
                ) from None
            raise
        finally:
            if isinstance(core, FactorModel):
                core.listen(None)

    def _call_back(self, epoch: int, logs: dict[str, float]) -> None:
        for callback in self.callbacks:
            callback(self, epoch, logs)

    def _match_indices(self, train: Interactions) -> None:
        """Find the core's code for each of Cornac's indices."""
        self._users = find(train.user_ids, ids_of(self.uid_map))
        self._items = find(train.item_ids, ids_of(self.iid_map)[: self.num_items])
        self._same_items = np.array_equal(self._items, np.arange(train.n_items))

    def transform(self, test_set: Dataset) -> None:
        """Cornac calls this with the rows that it is about to evaluate on."""
        if not self.trainable or not hasattr(self, "train_set") or test_set is self.val_set:
            return
        self._awaits_test_rows = False
        train, must_refit = self.core.log, False
        if is_copy(self.val_set, test_set):
            self.val_set, must_refit = None, self.core.uses_validation
        if must_refit:
            logger.warning("The validation rows are the test rows: refitting without them.")
        source = source_log(self.train_set)
        if fit_depends_on_split(self.core) and (source is None or source.cut_in_time is None):
            # Only now is it certain whether there is a future to forecast. The validation rows,
            # if there are any, need not have been held out in the same way.
            later = train.precedes(to_log(test_set))
            if later is not None:
                train = replace(train, cut_in_time=later)
                must_refit = must_refit or later != self.core.record.task.has_future
        if must_refit:
            self._fit_core(train)

    def score(self, user_idx: int, item_idx: int | None = None) -> Any:
        if self.is_unknown_user(user_idx) or self._users[user_idx] < 0:
            raise ScoreException(f"Training has no user with index {user_idx}.")
        code = self._users[user_idx]
        user = self.core.log.user_ids[code : code + 1]
        if item_idx is None:
            scores = self.core.score(user)[0]
            if not self._same_items:
                scores = np.append(scores, np.nan).take(self._items)
            if (missing := np.isnan(scores)).any():  # which Cornac would rank first
                return np.where(missing, np.fmin.reduce(scores, initial=0) - 1, scores)
            return scores
        if self.is_unknown_item(item_idx) or self._items[item_idx] < 0:
            raise ScoreException(f"Training has no item with index {item_idx}.")
        score = self.core.score(user, self.core.log.item_ids[[self._items[item_idx]]])[0, 0]
        if np.isnan(score):
            raise ScoreException(f"There is no score for item {item_idx} and user {user_idx}.")
        return score

    def rank(
        self, user_idx: int, item_indices: Any = None, k: int = -1, **kwargs: Any
    ) -> tuple[Array, Array]:
        """As Cornac's, but a `k` above the number of candidates gives them all."""
        if self._awaits_test_rows:
            raise InputError(
                f"{self.name} must know whether the test rows come after the training rows. Call "
                "model.transform(test_set) after fit, as Experiment does, or choose a forecast."
            )
        n_candidates = self.num_items if item_indices is None else len(item_indices)
        return super().rank(user_idx, item_indices, k if k < n_candidates else -1, **kwargs)

    def recommend(
        self,
        user_id: Any,
        k: int = -1,
        remove_seen: bool | None = None,
        train_set: Dataset | None = None,
    ) -> list[Any]:
        """The user's best items. Seen ones are left out, unless the model is for `repeats`."""
        if remove_seen is None:
            remove_seen = not self.core.record.task.repeats
        exclude = None
        is_other_set = train_set is not None and train_set is not getattr(self, "train_set", None)
        if remove_seen and is_other_set:
            exclude = to_log(train_set)
        k = self.core.log.n_items if k == -1 else k
        lists = self.core.recommend([user_id], k, exclude_seen=remove_seen, exclude=exclude)
        return lists["item"].tolist()

    def save(self, save_dir: Any = None, *args: Any, **kwargs: Any) -> str | None:
        """As Cornac's, but the files hold the log, and so are for their owner alone."""
        if save_dir is None:
            return None
        folder = Path(save_dir, self.name)
        folder.mkdir(parents=True, exist_ok=True)
        # Cornac opens the files itself, so it writes them where nobody else can look.
        with tempfile.TemporaryDirectory(dir=folder) as private:
            with redirect_stdout(io.StringIO()):  # it would name the temporary folder
                written = Path(super().save(private, *args, **kwargs))
            for file in list(written.parent.iterdir()):
                file.chmod(0o600)
                file.replace(folder / file.name)
        if self.verbose:
            print(f"{self.name} model is saved to {folder / written.name}")
        return str(folder / written.name)

    def __getstate__(self) -> dict[str, Any]:
        state = {n: value for n, value in vars(self).items() if n not in self.ignored_attrs}
        if not self.is_fitted:
            del state["core"]
            return state
        # Cornac saves by pickling. Our part goes in as a model file, which later releases can read.
        # What a model file cannot hold, such as a framework's model in a wrapper, is pickled.
        with suppress(InputError):
            self.core.save(file := io.BytesIO())
            state["core"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "core" not in state:
            self.core = self._new_core()
        elif isinstance(state["core"], bytes):
            self.core = load(io.BytesIO(state["core"]))
        self._fill_in_defaults()  # of options that are newer than the file
