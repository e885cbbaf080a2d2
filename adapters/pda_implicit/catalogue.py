"""The models that `implicit:Name` can name, and the options that they take."""

import inspect
from typing import Any

from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from implicit.cpu.lmf import LogisticMatrixFactorization
from implicit.nearest_neighbours import (
    BM25Recommender,
    CosineRecommender,
    ItemItemRecommender,
    TFIDFRecommender,
)
from pydantic import Field

from pda_plugins.adapter import Options, unknown_name

_BY_SHORT_NAME = {
    "ALS": AlternatingLeastSquares,
    "BPR": BayesianPersonalizedRanking,
    "LMF": LogisticMatrixFactorization,
    "Cosine": CosineRecommender,
    "TFIDF": TFIDFRecommender,
    "BM25": BM25Recommender,
    "ItemItem": ItemItemRecommender,
}
_BY_NAME = _BY_SHORT_NAME | {cls.__name__: cls for cls in _BY_SHORT_NAME.values()}
# Each of their threads draws its own samples, so the number of threads changes their fit.
SAMPLING = (BayesianPersonalizedRanking, LogisticMatrixFactorization)


class Limits(Options):
    """The values that each option can have. implicit checks none, and many a wrong one runs."""

    factors: int = Field(1, ge=1, le=4096)
    iterations: int = Field(1, ge=1)
    regularization: float = Field(0, ge=0)
    learning_rate: float = Field(1, gt=0)
    alpha: float = Field(1, gt=0)
    use_cg: bool = True
    neg_prop: int = Field(1, ge=1, lt=2**16)
    verify_negative_samples: bool = True
    K: int = Field(1, ge=1, lt=2**31)
    K1: float = Field(0, ge=0)
    B: float = Field(0, ge=0, le=1)
    random_state: int = Field(0, ge=0)
    num_threads: int = Field(0, ge=0, le=1024)


def model_class(name: str) -> type[Any]:
    if name not in _BY_NAME:
        raise unknown_name("implicit model", name, _BY_NAME)
    return _BY_NAME[name]


def defaults(name: str) -> dict[str, Any]:
    """The options that this model takes here, with implicit's values for them."""
    parameters = inspect.signature(model_class(name)).parameters
    return {key: value.default for key, value in parameters.items() if key in Limits.model_fields}


def checked(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    known = defaults(name)
    for key in settings:
        if key not in known:
            raise unknown_name(f"implicit:{name} option", key, known)
    return Limits.parse(f"implicit:{name}", settings).model_dump(exclude_unset=True)
