"""`cornac:Name`: any Cornac model that needs only interactions, as one of our recommenders."""

import inspect
from typing import Any

import cornac
import numpy as np

import pda_cornac
from pda_cornac.dataset import to_dataset
from pda_cornac.models import CoreModel
from pda_cornac.scoring import CornacScores
from pda_plugins import InputError, Interactions, Recommender
from pda_plugins.data.arrays import Array
from pda_plugins.data.errors import unknown_name

_FACTOR_KEYS = ("k", "num_factors", "emb_size")
_K_IS_NOT_FACTORS = ("UserKNN", "ItemKNN", "SKMeans")
_EPOCH_KEYS = ("max_iter", "n_epochs", "num_epochs")
_PREDICT_RATINGS = (
    "BaselineOnly",
    "FM",
    "GCMC",
    "GlobalAvg",
    "ItemKNN",
    "MF",
    "NMF",
    "PMF",
    "SVD",
    "UserKNN",
)
# The bytes for each cell count only the matrices that the model's source holds at one time.
_DENSE = {
    "UserKNN": ("users", 8),
    "ItemKNN": ("items", 8),
    "EASE": ("items", 32),
}
_NEED_MORE_THAN_INTERACTIONS = {
    "text": ("CDL", "CDR", "CTR", "CVAE", "ConvMF", "DMRL", "HFT", "HRDR", "NARRE"),
    "images": ("AMR", "CausalRec", "VBPR", "VMF"),
    "a graph": ("C2PF", "CVAECF", "MCF", "PCRL", "SBPR", "SoRec"),
    "aspects": (
        "Companion",
        "ComparERObj",
        "ComparERSub",
        "EFM",
        "HypAR",
        "LRPPM",
        "MTER",
        "TriRank",
    ),
    "views": ("VEBPR",),
}


def build(name: str, options: dict[str, Any], shared: dict[str, Any]) -> Recommender:
    return CornacModel(name, options, **shared)


class CornacModel(CornacScores):
    """Cornac builds and trains the model, with its own defaults for all but the shared options."""

    def __init__(
        self, name: str, settings: dict[str, Any], factors: int = 64, **options: Any
    ) -> None:
        super().__init__(**options)
        self._name, self._class = name, _model_class(name)
        self.personalised = name not in ("MostPop", "BaselineOnly", "GlobalAvg")
        known = self._class._get_init_params()
        for key in settings.keys() - set(known):
            raise unknown_name(f"cornac:{name} option", key, known)
        self._factor_keys = () if name in _K_IS_NOT_FACTORS else _FACTOR_KEYS
        shared = dict.fromkeys(self._factor_keys, factors) | {"seed": self.options.seed}
        shared |= {"num_threads": self.options.threads or 0, "verbose": False}
        self._settings = {key: value for key, value in shared.items() if key in known} | settings
        self._model = self._new_model()

    def _new_model(self) -> Any:
        try:
            return self._class(**self._settings)
        except (ValueError, TypeError, ImportError) as error:
            raise InputError(f"cornac:{self._name}: {error}") from error

    @property
    def predicts_ratings(self) -> bool:
        if isinstance(self._model, CoreModel):
            return self._model.core.predicts_ratings
        return self._name in _PREDICT_RATINGS

    def score_pairs(self, users: Array, items: Array) -> Array:
        """Cornac's own predictions, which it clips to the range of the training ratings."""
        if isinstance(self._model, CoreModel) or not self.predicts_ratings:
            return super().score_pairs(users, items)
        return np.array(list(map(self._model.rate, users.tolist(), items.tolist())), float).ravel()

    def effective_options(self) -> dict[str, Any]:
        signature = inspect.signature(self._class).parameters
        defaults = {name: parameter.default for name, parameter in signature.items()}
        ignored = ("name", "verbose", "trainable", "num_threads", "init_params")
        return {
            key: self._settings.get(
                key, defaults[key] if key in defaults else getattr(self._model, key)
            )
            for key in self._class._get_init_params()
            if key not in ignored
        }

    def chosen_options(self) -> dict[str, Any]:
        if "best_epoch" in self.details:
            return {"max_iter": self.details["best_epoch"]}
        return self.details.get("chosen", {})

    def learn(self, train: Interactions, validation: Interactions | None) -> None:
        if self._name in _DENSE:
            self.check_dense(f"cornac:{self._name}", *_DENSE[self._name])
        model, seed = self._new_model(), self.options.seed
        train_set = to_dataset(train, train, seed)
        model.fit(train_set, None if validation is None else to_dataset(validation, train, seed))
        self.use(model, train_set)
        if isinstance(model, CoreModel):
            self.details = model.core.details | self.details
            return
        options = self.effective_options()
        self.details["engine"] = "cornac"
        for key in options.keys() & self._factor_keys:
            self.details["factors"] = options[key]
        for key in options.keys() & _EPOCH_KEYS:
            self.details |= {
                "max_epochs": options[key],
                "epochs": model.stopped_epoch or options[key],
            }


def _model_class(name: str) -> type[Any]:
    """Cornac's own model of this name, or else ours."""
    for need, names in _NEED_MORE_THAN_INTERACTIONS.items():
        if name in names:
            raise InputError(f"cornac:{name} needs {need}, and a comparison has only interactions.")
    found = {n: getattr(pda_cornac, n) for n in pda_cornac.__all__} | vars(cornac.models)  # type: ignore[attr-defined]
    sequential = (cornac.models.NextItemRecommender, cornac.models.NextBasketRecommender)
    general = {
        n: cls
        for n, cls in found.items()
        if isinstance(cls, type) and issubclass(cls, cornac.models.Recommender)
        if not issubclass(cls, sequential) and n != "Recommender" and not n.endswith("ANN")
    }
    if name not in general:
        raise unknown_name("general Cornac model", name, general)
    return general[name]
