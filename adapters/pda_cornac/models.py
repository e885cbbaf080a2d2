"""Our models as Cornac models. Each converts ids and calls the core."""

import io
import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from cornac.data import Dataset
from cornac.exception import ScoreException
from cornac.models import Recommender

import pda_plugins
from pda_cornac.callbacks import reporting_epochs
from pda_cornac.dataset import ids_of, is_copy, is_part_of_split, known_split, to_log
from pda_plugins import InputError, Interactions
from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import find
from pda_plugins.models.families.factorization import FactorModel

_CORNAC_NAMES = {"factors": "k", "epochs": "max_iter", "l2": "lambda_reg", "threads": "num_threads"}
logger = logging.getLogger("pda_plugins.cornac")


class CoreModel(Recommender):
    """Takes the core model's options, four of them under Cornac's names.

    These are `k` (factors), `max_iter` (epochs), `lambda_reg` (l2) and `num_threads`. `verbose`
    shows the progress bar. After `fit`, `core` is the fitted core model.
    """

    core_class: ClassVar[type[pda_plugins.Recommender]]
    val_set: Dataset | None
    callbacks: Sequence[Callable[..., Any]] = ()  # each is called with (model, epoch, logs)
    _awaits_test_rows = False  # whether the forecast rests on a guess about the split
    _same_items = False  # whether Cornac's indices are the core's codes, as under StageSplit

    def __init__(
        self, name: str | None = None, trainable: bool = True, verbose: bool = False, **options: Any
    ) -> None:
        super().__init__(name or type(self).__name__, trainable, verbose)
        self.core = self._new_core(options)
        ours = dict(self.core.options)
        self._defaults = {key: ours[n] for n, key in self._keys().items() if key not in options}
        self.__dict__.update(self._defaults | options)

    @classmethod
    def _keys(cls) -> dict[str, str]:
        return cls.core_class.options_class.spelling(_CORNAC_NAMES)

    @classmethod
    def _get_init_params(cls) -> list[str]:
        return sorted(["name", "trainable", "verbose", *cls._keys().values()])

    def _changed(self) -> dict[str, Any]:
        """The options that the user set. The others' defaults can depend on them."""
        changed = {}
        for key in self._keys().values():
            value, default = getattr(self, key), self._defaults.get(key, ...)
            if type(value) is not type(default) or value != default:
                changed[key] = value
        return changed

    def _new_core(self, given: dict[str, Any] | None = None) -> pda_plugins.Recommender:
        given = self._changed() if given is None else given
        # As elsewhere in Cornac, no seed is a random one, and 0 threads are all.
        given = given | {"num_threads": given.get("num_threads") or None}
        if given.get("seed", 0) is None:
            given["seed"] = secrets.randbits(32)
        options = self.core_class.options_class.parse_renamed(self.name, given, _CORNAC_NAMES)
        return self.core_class(**dict(options) | {"progress": bool(self.verbose)})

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
        if self.trainable and train_set.timestamps is None and "n_stages" in self._keys():
            raise InputError(
                f"{self.name} needs timestamps. Read the data with fmt='UIRT', and pass fmt='UIRT' "
                "to the evaluation method too. PDG is the variant that needs none."
            )
        super().fit(train_set, val_set)
        self._awaits_test_rows = False
        if not self.trainable:
            self._match_indices(self.core.train)
            return self
        # To a model that predicts ratings, 0 is a rating like any other.
        self._fit_core(to_log(train_set, keep_refusals=self._new_core().predicts_ratings))
        if self._depends_on_split() and self.core.details["cut_in_time"] is None:
            self._awaits_test_rows = is_part_of_split(train_set)
        return self

    def _fit_core(self, train: Interactions) -> None:
        validation = None if self.val_set is None else to_log(self.val_set)
        self.core = self._new_core()
        self._match_indices(train)
        if self.callbacks and isinstance(self.core, FactorModel):  # the others have no epochs
            with reporting_epochs(self.core, self._call_back):
                self.core.fit(train, validation)
        else:
            self.core.fit(train, validation)

    def _call_back(self, epoch: int, logs: dict[str, float]) -> None:
        for callback in self.callbacks:
            callback(self, epoch, logs)

    def _match_indices(self, train: Interactions) -> None:
        """Find the core's code for each of Cornac's indices."""
        self._users = find(train.user_ids, ids_of(self.uid_map))
        self._items = find(train.item_ids, ids_of(self.iid_map)[: self.num_items])
        self._same_items = np.array_equal(self._items, np.arange(train.n_items))

    def _depends_on_split(self) -> bool:
        """Whether the fit differs between test rows that lie in the future and other test rows."""
        automatic = getattr(self.core.options, "forecast", None) == "auto"
        return automatic or isinstance(self.core, pda_plugins.AutoPDA)

    def transform(self, test_set: Dataset) -> None:
        """Cornac calls this with the rows that it is about to evaluate on."""
        if not self.trainable or not hasattr(self, "train_set") or test_set is self.val_set:
            return
        self._awaits_test_rows = False
        train, must_refit = self.core.train, is_copy(self.val_set, test_set)
        if must_refit:
            logger.warning("The validation rows are the test rows: refitting without them.")
            self.val_set = None
        if self._depends_on_split() and known_split(self.train_set)[1] is None:
            # Only now is it certain whether there is a future to forecast. The validation rows,
            # if there are any, need not have been held out in the same way.
            later = train.precedes(to_log(test_set))
            assumed = self.core.details["cut_in_time"] is not False
            if later is not None:
                train = replace(train, cut_in_time=later)
                must_refit = must_refit or later != assumed
        if must_refit:
            self._fit_core(train)

    def score(self, user_idx: int, item_idx: int | None = None) -> Any:
        if self.is_unknown_user(user_idx) or self._users[user_idx] < 0:
            raise ScoreException(f"Training has no user with index {user_idx}.")
        code = self._users[user_idx]
        user = self.core.train.user_ids[code : code + 1]
        if item_idx is None:
            scores = self.core.score(user)[0]
            if not self._same_items:
                scores = np.append(scores, np.nan).take(self._items)
            if (missing := np.isnan(scores)).any():  # which Cornac would rank first
                return np.where(missing, np.fmin.reduce(scores, initial=0) - 1, scores)
            return scores
        if self.is_unknown_item(item_idx) or self._items[item_idx] < 0:
            raise ScoreException(f"Training has no item with index {item_idx}.")
        score = self.core.score(user, self.core.train.item_ids[[self._items[item_idx]]])[0, 0]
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
        self, user_id: Any, k: int = -1, remove_seen: bool = True, train_set: Dataset | None = None
    ) -> list[Any]:
        """The user's best items. Seen ones are left out by default, even with no `train_set`."""
        exclude = None
        if (
            remove_seen
            and train_set is not None
            and train_set is not getattr(self, "train_set", None)
        ):
            exclude = to_log(train_set)
        k = self.core.train.n_items if k == -1 else k
        lists = self.core.recommend([user_id], k, exclude_seen=remove_seen, exclude=exclude)
        return lists["item"].tolist()

    def __getstate__(self) -> dict[str, Any]:
        # Cornac saves by pickling. Our part goes in as a model file, which later releases can read.
        state = {
            n: value for n, value in vars(self).items() if n not in ("core", *self.ignored_attrs)
        }
        if self.is_fitted:
            self.core.save(file := io.BytesIO())
            state["core"] = file.getvalue()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self)
        self.__dict__.update(state)
        if "core" in state:
            self.core = pda_plugins.load(io.BytesIO(state["core"]))


class AutoPDA(CoreModel):
    """Deconfounded interest and a learned forecast, with no option to set."""

    core_class = pda_plugins.AutoPDA


class PD(CoreModel):
    """Popularity-bias deconfounding (Zhang et al. 2021). See `CoreModel` for the options."""

    core_class = pda_plugins.PD


class PDA(CoreModel):
    """PD, adjusted by a forecast of popularity. See `CoreModel` for the options."""

    core_class = pda_plugins.PDA


class PDG(CoreModel):
    """PD with whole-history popularity, for data without timestamps."""

    core_class = pda_plugins.PDG


class BPRMF(CoreModel):
    """BPR on the same kernel, as the baseline for the others."""

    core_class = pda_plugins.BPRMF


class PDAUserKNN(CoreModel):
    """The core's UserKNN, which has the `min_nbrs` and `min_sim` that Cornac's own lacks."""

    core_class = pda_plugins.UserKNN
