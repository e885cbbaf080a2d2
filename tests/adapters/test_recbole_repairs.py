"""Each fault of stock RecBole, shown with the hook off, and gone with it on."""

import json
from importlib.metadata import version

CASES = """
import json, types, warnings
import numpy as np
warnings.simplefilter("ignore")
config = {"metrics": ["ItemCoverage"], "eval_args": {"mode": "full"}, "topk": [1], "device": "cpu"}

def ray():
    import recbole.quick_start

def numpy_aliases():
    from recbole.config import Config
    Config.compatibility_settings(None)
    np.float

def checkpoint():
    import torch
    from recbole.trainer import trainer
    torch.save(types.SimpleNamespace(), "checkpoint.pth")
    trainer.torch.load("checkpoint.pth")

def collector():
    from recbole.evaluator import Collector
    collector = Collector(config)
    collector.data_struct.set("data.num_items", 3)
    assert collector.get_data_struct().get("data.num_items") == 3

def dok_update():
    import recbole.model.general_recommender.lightgcn, scipy.sparse
    matrix = scipy.sparse.dok_matrix((2, 2))
    matrix._update({(0, 1): 5})
    assert matrix.tocsr()[0, 1] == 5

def hyperopt():
    from hyperopt import fmin, hp
    from recbole.trainer.hyper_tuning import exhaustive_search
    fmin(lambda p: p["a"], {"a": hp.choice("a", [1, 2])}, exhaustive_search, 2, verbose=False)

errors = {}
for case in (ray, numpy_aliases, checkpoint, collector, dok_update, hyperopt):
    try:
        case()
    except Exception as error:
        errors[case.__name__] = repr(error)
print(json.dumps(errors))
"""
FAULTS = {
    "ray": ("pkg_resources", "bool8"),
    "numpy_aliases": ("float_",),
    "checkpoint": ("Weights only",),
    "collector": ("'cpu'",),
    "dok_update": ("_update",),
    "hyperopt": ("RandomState",),
}
FAULTS_OF_1_2_0 = {
    "ray": ("No module named 'ray'",),
    "dok_update": ("kmeans_pytorch",),  # importing any general model fails first
    "checkpoint": FAULTS["checkpoint"],
    "hyperopt": FAULTS["hyperopt"],
}


def test_stock_recbole_has_each_fault(python):
    errors = json.loads(python(CASES, PDA_RECBOLE_HOOK="0").splitlines()[-1])
    for case, signs in (FAULTS if version("recbole") == "1.2.1" else FAULTS_OF_1_2_0).items():
        assert any(sign in errors[case] for sign in signs), errors[case]


def test_the_hook_repairs_them_all(python):
    assert json.loads(python(CASES)) == {}
