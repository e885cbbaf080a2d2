"""Our models as LensKit scorers. Each converts ids and calls the core."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import lenskit.random
import numpy as np
from lenskit.data import Dataset, ItemList, QueryInput, RecQuery, Vocabulary
from lenskit.pipeline import Component
from lenskit.training import TrainingOptions

import pda_plugins
from pda_lenskit.checks import check_cpu
from pda_lenskit.config import CoreConfig, SplitOptions, config_class
from pda_lenskit.dataset import to_log
from pda_plugins import InputError, Interactions, Recommender
from pda_plugins.data.arrays import Array
from pda_plugins.data.ids import as_ids, find


class CoreScorer(Component[ItemList]):
    """Takes the core model's options; `embedding_size` is its factors and `regularization` its l2.

    After training, `core` is the fitted core model.
    """

    config: CoreConfig
    core_class: ClassVar[type[Recommender]]
    core: Recommender
    _numbering: tuple[Vocabulary, Array] | None = None  # LensKit's items, and our code of each

    @classmethod
    def validate_config(cls, data: Mapping[str, Any] | CoreConfig | None = None) -> Any:
        if isinstance(data, CoreConfig):  # LensKit also passes finished configurations
            return data
        return cls.config_class()(**(data or {}))

    def new_core(self, **fallbacks: Any) -> Recommender:
        """An untrained core model. `fallbacks` stand in for options that the user did not set."""
        options = dict(self.config.options(**fallbacks))
        return self.core_class(
            **{name: options[name] for name in self.core_class.options_class.model_fields}
        )

    def is_trained(self) -> bool:
        return hasattr(self, "core")

    def train(self, data: Dataset, options: TrainingOptions | None = None) -> None:
        options = options or TrainingOptions()
        if self.is_trained() and not options.retrain:
            return
        # To a model that predicts ratings, 0 is a rating like any other.
        log = to_log(data, keep_refusals=self.new_core().predicts_ratings)
        self._check_log(log)
        self.train_on_log(log, None, seed=_seed(options), **self._device_option(options))
        codes = np.append(find(self.core.train.item_ids, data.items.ids()), -1)
        self._numbering = (data.items, codes.astype(np.intp))

    def _check_log(self, log: Interactions) -> None:
        """Refuse if LensKit's training data does not say all that the model needs to know."""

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
        self.core, self._numbering = self.new_core(**fallbacks).fit(train, validation), None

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


def _seed(options: TrainingOptions) -> int:
    """From the training options or else LensKit's global generator; 0 if neither was seeded."""
    # LensKit has no public way to ask whether its global generator was set.
    if options.rng is None and lenskit.random._global_rng is None:
        return 0
    return int(options.random_generator().integers(2**32))


class ForecastingScorer(CoreScorer):
    """Also takes `split`, since LensKit does not say whether the test rows lie in the future."""

    def _check_log(self, log: Interactions) -> None:
        config = dict(self.config)
        # Without timestamps, the core has the more useful message.
        if config["split"] is None and config["forecast"] == "auto" and log.timestamps is not None:
            name = type(self).__name__
            raise InputError(
                f"{name} must know how the data was split, and LensKit does not tell it. Write "
                f"{name}(split='time') if all that it will predict comes after all training rows, "
                f"as with split_global_time or in production. Write {name}(split='random') for "
                "any other split, such as sample_users or crossfold_users, also with LastN."
            )

    def train_on_log(
        self, train: Interactions, validation: Interactions | None = None, **fallbacks: Any
    ) -> None:
        split = dict(self.config)["split"]
        if split is not None:
            cut_in_time = split == "time"
            if train.cut_in_time not in (None, cut_in_time):
                raise InputError(
                    f"{type(self).__name__}(split={split!r}) contradicts the split that it is "
                    "trained on. Leave the option out: in a comparison, the split is known."
                )
            train = replace(train, cut_in_time=cut_in_time)
        super().train_on_log(train, validation, **fallbacks)


AutoPDAConfig = config_class("AutoPDA", __name__, pda_plugins.AutoPDA.options_class, SplitOptions)
PDConfig = config_class("PD", __name__, pda_plugins.PD.options_class)
PDAConfig = config_class("PDA", __name__, pda_plugins.PDA.options_class, SplitOptions)
PDGConfig = config_class("PDG", __name__, pda_plugins.PDG.options_class)
BPRMFConfig = config_class("BPRMF", __name__, pda_plugins.BPRMF.options_class)


class AutoPDA(ForecastingScorer):
    """Deconfounded interest and a learned forecast, with no option to tune."""

    config: AutoPDAConfig  # type: ignore[valid-type]
    core_class = pda_plugins.AutoPDA


class PD(CoreScorer):
    """Popularity-bias deconfounding (Zhang et al. 2021)."""

    config: PDConfig  # type: ignore[valid-type]
    core_class = pda_plugins.PD


class PDA(ForecastingScorer):
    """PD, adjusted by a forecast of popularity."""

    config: PDAConfig  # type: ignore[valid-type]
    core_class = pda_plugins.PDA


class PDG(CoreScorer):
    """PD with whole-history popularity, for data without timestamps."""

    config: PDGConfig  # type: ignore[valid-type]
    core_class = pda_plugins.PDG


class BPRMF(CoreScorer):
    """BPR on the same kernel, as the baseline for the others."""

    config: BPRMFConfig  # type: ignore[valid-type]
    core_class = pda_plugins.BPRMF
