"""One of our models as a LensKit scorer. It converts ids and calls the core."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import lenskit.random
import numpy as np
from lenskit.data import Dataset, ItemList, QueryInput, RecQuery, Vocabulary
from lenskit.pipeline import Component
from lenskit.training import TrainingOptions

from pda_lenskit.checks import check_cpu
from pda_lenskit.config import CoreConfig
from pda_lenskit.dataset import has_refused_rows, history_log, to_log, without_refusals
from pda_plugins.adapter import (
    Array,
    InputError,
    Interactions,
    Offer,
    Recommender,
    as_ids,
    build_model,
    find,
    forecast_is_open,
)

logger = logging.getLogger("pda_plugins.lenskit")


class CoreScorer(Component[ItemList]):
    """Takes the core model's options; `embedding_size` is its factors and `regularization` its l2.

    A model with a forecast also takes `split`, since LensKit does not say whether the test rows lie
    in the future. A wrapper takes `split` and `model`. After training, `core` is the fitted core
    model.
    """

    config: CoreConfig
    offer: ClassVar[Offer]
    core: Recommender
    _numbering: tuple[Vocabulary, Array] | None = None  # LensKit's items, and our code of each
    _drops_refusals = False  # whether ratings are 0 and 1, and only a 1 is an interaction
    _has_warned = False

    @classmethod
    def validate_config(cls, data: Mapping[str, Any] | CoreConfig | None = None) -> Any:
        if isinstance(data, CoreConfig):  # LensKit also passes finished configurations
            return data
        return cls.config_class()(**(data or {}))

    def new_core(self, **fallbacks: Any) -> Recommender:
        """An untrained core model. `fallbacks` stand in for options that the user did not set."""
        given, core_class = dict(self.config.options(**fallbacks)), self.offer.core_class
        options = {name: given[name] for name in core_class.options_class.model_fields}
        if self.offer.wraps:
            shared = {name: given[name] for name in ("seed", "threads")}
            options["model"] = build_model(given["model"], **shared)
        return core_class(**options)

    def is_trained(self) -> bool:
        return hasattr(self, "core")

    def train(self, data: Dataset, options: TrainingOptions | None = None) -> None:
        options = options or TrainingOptions()
        if self.is_trained() and not options.retrain:
            return
        # To a model that predicts ratings, 0 is a rating like any other.
        core = self.new_core()
        log = to_log(data, keep_refusals=core.predicts_ratings)
        self._drops_refusals = not core.predicts_ratings and has_refused_rows(data)
        # Without timestamps, the core has the more useful message.
        if log.timestamps is not None and forecast_is_open(core):
            self._require_split()
        self.train_on_log(log, None, seed=_seed(options), **self._device_option(options))
        codes = np.append(find(self.core.log.item_ids, data.items.ids()), -1)
        self._numbering = (data.items, codes.astype(np.intp))

    def _require_split(self) -> None:
        if getattr(self.config, "split", None) is None:
            name = type(self).__name__
            raise InputError(
                f"{name} must know how the data was split, and LensKit does not tell it. Write "
                f"{name}(split='time') if all that it will predict comes after all training rows, "
                f"as with split_global_time or in production. Write {name}(split='random') for "
                "any other split, such as sample_users or crossfold_users, also with LastN."
            )

    def _device_option(self, options: TrainingOptions) -> dict[str, str]:
        """The device that LensKit asks for, by the training options or by LK_DEVICE."""
        name, own = type(self).__name__, getattr(self.config, "device", None)
        if own is None:
            check_cpu(name, options)
            return {}
        if "device" in self.config.model_fields_set and options.device not in (None, own):
            raise InputError(
                f"{name} has device={own!r}, and the training options have "
                f"device={options.device!r}. Set only one of them."
            )
        asked = options.device or options.env_var("LK_DEVICE")
        return {"device": str(asked)} if asked else {}

    def train_on_log(
        self, train: Interactions, validation: Interactions | None = None, **fallbacks: Any
    ) -> None:
        """Train on our own rows. Unlike LensKit's `train`, this can stop early on validation."""
        split = getattr(self.config, "split", None)
        if split is not None:
            cut_in_time = split == "time"
            if train.cut_in_time not in (None, cut_in_time):
                raise InputError(
                    f"{type(self).__name__}(split={split!r}) contradicts the split that it is "
                    "trained on. Leave the option out: in a comparison, the split is known."
                )
            train = replace(train, cut_in_time=cut_in_time)
        self.core, self._numbering = self.new_core(**fallbacks).fit(train, validation), None

    def __call__(self, query: QueryInput, items: ItemList) -> ItemList:
        """Unknown items, and unknown users without a history, get NaN: LensKit's "no score"."""
        if not self.is_trained():
            raise InputError(f"{type(self).__name__} is not trained yet.")
        query, codes = RecQuery.create(query), self._item_codes(items)
        if self.core.record.task.repeats:
            self._check_candidates(query, codes)
        if self._drops_refusals:
            query = without_refusals(query)
        # LensKit keeps scores in single precision.
        scores = np.concatenate([self._score_all(query), [np.nan]], dtype="f4")
        return ItemList(items, scores=scores.take(codes))

    def _item_codes(self, items: ItemList) -> Array:
        # A pipeline's candidates come numbered, which spares looking up every id for every user.
        if self._numbering is not None and items.vocabulary is self._numbering[0]:
            return self._numbering[1].take(items.numbers(missing="negative"))
        return find(self.core.log.item_ids, items.ids())

    def _check_candidates(self, query: RecQuery, candidates: Array) -> None:
        """Refuse candidates that are all items but the user's own, as by LensKit's default."""
        history = query.query_items
        if history is None or not len(history):
            return
        is_missing = np.ones(self.core.log.n_items, bool)
        is_missing[candidates[candidates >= 0]] = False
        own = self._item_codes(history)
        own = np.unique(own[own >= 0])
        if len(own) and np.array_equal(np.flatnonzero(is_missing), own):
            raise InputError(
                f"{type(self).__name__} has repeats=True, and the pipeline leaves each user's own "
                "items out of the candidates. Build it with pda_lenskit.repeats_pipeline(scorer), "
                "or set repeats=False."
            )

    def _score_all(self, query: RecQuery) -> Array:
        core, history = self.core, query.query_items
        user_ids = core.log.user_ids
        if not core.personalised:
            return core.score(user_ids[:1])[0]
        asked = None if query.user_id is None else as_ids(query.user_id)
        user = -1 if asked is None else int(find(user_ids, asked)[0])
        if history is not None and len(history) and not self._is_as_trained(user, history):
            if core.updates_cheaply:
                served = core.for_history(history_log(history, query.user_id))
                return served.score(served.audience.user_ids)[0]
            self._warn_of_unused_history()
        if user < 0:
            return np.full(core.log.n_items, np.nan)
        return core.score(asked)[0]

    def _is_as_trained(self, user: int, history: ItemList) -> bool:
        """Whether the history has the user's training items once each, with the same ratings."""
        if user < 0:
            return False
        train, codes = self.core.train, self._item_codes(history)
        own = slice(*train.by_user.starts[user : user + 2])
        order = codes.argsort()[np.count_nonzero(codes < 0) :]  # without the unknown items
        if not np.array_equal(codes[order], train.items[own]):
            return False
        # For a repeated pair, LensKit need not take the rating that we take.
        if train.ratings is None or self.core.record.repeated_rows:
            return True
        ratings = history.field("rating")
        return ratings is None or np.array_equal(
            ratings[order].astype("f4"), train.ratings[own].astype("f4")
        )

    def _warn_of_unused_history(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s can use a new history only by training again. So users keep their trained "
                "scores, and unknown users get none. Its core.recommend(history=...) trains once "
                "for many histories.",
                type(self).__name__,
            )


def _seed(options: TrainingOptions) -> int:
    """From the training options or else LensKit's global generator; 0 if neither was seeded."""
    # LensKit has no public way to ask whether its global generator was set.
    if options.rng is None and lenskit.random._global_rng is None:
        return 0
    return int(options.random_generator().integers(2**32))
