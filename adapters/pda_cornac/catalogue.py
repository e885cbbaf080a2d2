"""The models that `cornac:Name` can name, and what Cornac does not say about them.

tests/adapters/sweep_cornac.py checks these tables against the installed Cornac.
"""

from typing import Any

import cornac

from pda_cornac import models
from pda_plugins.adapter import InputError, unknown_name

K_IS_NOT_FACTORS = ("UserKNN", "ItemKNN", "SKMeans")
PREDICT_RATINGS = (
    "BaselineOnly",
    "GCMC",
    "GlobalAvg",
    "ItemKNN",
    "MF",
    "NMF",
    "PMF",
    "SVD",
    "UserKNN",
)
NOT_PERSONALISED = ("BaselineOnly", "GlobalAvg", "MostPop")
NOT_RANDOM = (*NOT_PERSONALISED, "EASE", "ItemKNN", "UserKNN")
# These have no seed, and draw from the global generators of Python and torch.
SEEDED_GLOBALLY = ("COE", "IBPR")
# These need DGL or SANSA, with which we have not run the sweep.
UNCHECKED = ("GCMC", "LightGCN", "NGCF", "SANSA")
# The bytes for each cell count only the matrices that the model's source holds at one time.
DENSE = {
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
    "bundles": ("BundleGT", "BundlePop", "CrossCBR", "DCBR", "DDBC", "MultiCBR"),
}
_FAULTY = {
    "FM": "its compiled code aborts the process. On interactions alone, use cornac:MF",
    "OnlineIBPR": (
        "it never trains its item vectors, and takes each rating for an item's number. "
        "Use cornac:IBPR"
    ),
}
if tuple(map(int, cornac.__version__.split(".")[:2])) < (3, 4):
    _FAULTY["COE"] = (
        f"in Cornac {cornac.__version__} it ranks the most distant items first. "
        "Upgrade to Cornac 3.4"
    )


def model_class(name: str) -> type[Any]:
    """Cornac's own model of this name, or else ours."""
    for need, names in _NEED_MORE_THAN_INTERACTIONS.items():
        if name in names:
            raise InputError(f"cornac:{name} needs {need}, and a comparison has only interactions.")
    if name in _FAULTY:
        raise InputError(f"cornac:{name} is refused, because {_FAULTY[name]}.")
    general = general_models()
    if name not in general:
        raise unknown_name("general Cornac model", name, general)
    return general[name]


def general_models() -> dict[str, type[Any]]:
    """Cornac's models and ours, without base classes, search indexes and sequential models."""
    ours = {name: models.model_class(offer) for name, offer in models.offers().items()}
    found = ours | vars(cornac.models)
    sequential = (cornac.models.NextItemRecommender, cornac.models.NextBasketRecommender)
    return {
        name: cls
        for name, cls in found.items()
        if isinstance(cls, type) and issubclass(cls, cornac.models.Recommender)
        if not issubclass(cls, sequential) and not name.endswith(("Recommender", "ANN"))
    }
