"""Our models as LensKit scorers. Each converts ids and calls the core."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from lenskit.data import Dataset, ItemList, QueryInput, RecQuery, Vocabulary
from lenskit.pipeline import Component
from lenskit.training import TrainingOptions
from pydantic import BaseModel, ConfigDict, create_model

import pda_plugins
from pda_lenskit.dataset import to_log
from pda_plugins import InputError, Interactions, Options, Recommender
from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import as_ids, find

LENSKIT_NAMES = {"factors": "embedding_size", "l2": "regularization"}


def config_class(name: str, options: type[Options]) -> Any:
    """The core's options as a LensKit configuration. Without a `seed`, training gives one."""
    fields: dict[str, Any] = {
        theirs: (options.model_fields[ours].annotation, options.model_fields[ours].default)
        for ours, theirs in options.spelling(LENSKIT_NAMES).items()
    }
    fields["seed"] = (int | None, None)
    return create_model(name, __config__=ConfigDict(extra="forbid"), __module__=__name__, **fields)


class CoreScorer(Component[ItemList]):
    """Takes the core model's options; `embedding_size` is its factors and `regularization` its l2.

    After training, `core` is the fitted core model.
    """

    config: BaseModel
    core_class: ClassVar[type[Recommender]]
    options_class: ClassVar[type[Options]]
    core: Recommender
    _numbering: tuple[Vocabulary, Array] | None = None  # LensKit's items, and our code of each

    @classmethod
    def validate_config(cls, data: Mapping[str, Any] | None = None) -> Any:
        data = dict(data or {})  # LensKit also passes finished configurations
        checked = dict(cls._options(data))
        plain = {
            theirs: checked[ours]
            for ours, theirs in cls.options_class.spelling(LENSKIT_NAMES).items()
        }
        return super().validate_config(plain | {"seed": data.get("seed")})

    @classmethod
    def _options(cls, config: Mapping[str, Any]) -> Options:
        given = {name: value for name, value in config.items() if (name, value) != ("seed", None)}
        return cls.options_class.parse_renamed(cls.__name__, given, LENSKIT_NAMES)

    def new_core(self, seed: int = 0) -> Recommender:
        config = dict(self.config)
        options = dict(
            self._options(config | {"seed": seed if config["seed"] is None else config["seed"]})
        )
        return self.core_class(
            **{n: options[n] for n in self.core_class.options_class.model_fields}
        )

    def is_trained(self) -> bool:
        return hasattr(self, "core")

    def train(self, data: Dataset, options: TrainingOptions | None = None) -> None:
        options = options or TrainingOptions()
        if options.retrain or not self.is_trained():
            seed = 0 if options.rng is None else int(options.random_generator().integers(2**32))
            self.train_on_log(to_log(data), seed=seed)
            codes = np.append(find(self.core.train.item_ids, data.items.ids()), -1)
            self._numbering = (data.items, codes.astype(np.intp))

    def train_on_log(
        self, train: Interactions, validation: Interactions | None = None, seed: int = 0
    ) -> None:
        """Train on our own rows. Unlike LensKit's `train`, this can stop early on validation."""
        self.core, self._numbering = self.new_core(seed).fit(train, validation), None

    def __call__(self, query: QueryInput, items: ItemList) -> ItemList:
        """Unknown users and items get NaN, which is LensKit's "no score"."""
        if not self.is_trained():
            raise InputError(f"{type(self).__name__} is not trained yet.")
        # LensKit keeps scores in single precision.
        scores = np.concatenate([self._score_all(RecQuery.create(query)), [np.nan]], dtype="f4")
        return ItemList(items, scores=scores.take(self._item_codes(items)))

    def _item_codes(self, items: ItemList) -> Array:
        # A pipeline's candidates come numbered, which spares looking up every id for every user.
        if self._numbering is not None and items.vocabulary is self._numbering[0]:
            return self._numbering[1].take(items.numbers(missing="negative"))
        return find(self.core.train.item_ids, items.ids())

    def _score_all(self, query: RecQuery) -> Array:
        train = self.core.train
        if query.user_id is None or find(train.user_ids, user := as_ids(query.user_id))[0] < 0:
            return np.full(train.n_items, np.nan)
        return self.core.score(user)[0]


AutoPDAConfig = config_class("AutoPDAConfig", pda_plugins.AutoPDA.options_class)
PDConfig = config_class("PDConfig", pda_plugins.PD.options_class)
PDAConfig = config_class("PDAConfig", pda_plugins.PDA.options_class)
PDGConfig = config_class("PDGConfig", pda_plugins.PDG.options_class)
BPRMFConfig = config_class("BPRMFConfig", pda_plugins.BPRMF.options_class)


class AutoPDA(CoreScorer):
    """Deconfounded interest and a learned forecast, with no option to set."""

    config: AutoPDAConfig  # type: ignore[valid-type]
    core_class, options_class = pda_plugins.AutoPDA, pda_plugins.AutoPDA.options_class


class PD(CoreScorer):
    """Popularity-bias deconfounding (Zhang et al. 2021)."""

    config: PDConfig  # type: ignore[valid-type]
    core_class, options_class = pda_plugins.PD, pda_plugins.PD.options_class


class PDA(CoreScorer):
    """PD, adjusted by a forecast of popularity."""

    config: PDAConfig  # type: ignore[valid-type]
    core_class, options_class = pda_plugins.PDA, pda_plugins.PDA.options_class


class PDG(CoreScorer):
    """PD with whole-history popularity, for data without timestamps."""

    config: PDGConfig  # type: ignore[valid-type]
    core_class, options_class = pda_plugins.PDG, pda_plugins.PDG.options_class


class BPRMF(CoreScorer):
    """BPR on the same kernel, as the baseline for the others."""

    config: BPRMFConfig  # type: ignore[valid-type]
    core_class, options_class = pda_plugins.BPRMF, pda_plugins.BPRMF.options_class
