"""Every model that `cornac:Name` can name fits, repeats and honours what we report, or is refused.

This takes minutes, so it runs only when named: pytest tests/adapters/sweep_cornac.py
"""

import cornac
import pytest

from pda_cornac.catalogue import general_models, model_class
from pda_plugins import InputError
from tests.adapters.sweeping import sweep

VARIANTS = [f"{name}(backend=pytorch)" for name in ("GMF", "MLP", "NeuMF", "MF")]
VARIANTS += ["HPF(hierarchical=False)", "PMF(variant=linear)"]


def is_accepted(text):
    try:
        offer = getattr(model_class(text.partition("(")[0]), "offer", None)
    except InputError:
        return False
    return offer is None or not offer.wraps  # a wrapper has no factors or epochs of its own


@pytest.mark.parametrize("text", list(filter(is_accepted, [*general_models(), *VARIANTS])))
def test_a_model_is_what_it_reports(text):
    refusal = sweep(f"cornac:{text}")
    if refusal is not None and "which is not installed" in refusal:
        pytest.skip(f"{refusal} (Cornac {cornac.__version__})")
    assert refusal is None
