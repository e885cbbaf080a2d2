from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pda_plugins as pda
from pda_plugins.study.spec import build_model, parse_model

VALUES = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text()


@given(st.dictionaries(st.sampled_from(["a", "gamma", "n_2"]), VALUES | st.lists(VALUES)))
def test_options_come_back_as_written(options):
    text = ", ".join(f"{name}={value!r}" for name, value in options.items())
    assert parse_model(f"cornac:BPR({text})") == ("cornac", "BPR", options)


@given(st.text("PDA:(),='\"[]{}*-1.e \n\0", max_size=20))
def test_any_text_parses_or_is_refused_clearly(text):
    try:
        assert parse_model(text).name in text
    except pda.InputError as error:
        assert "Cannot read the model" in str(error)


def test_bare_words_are_text():
    assert parse_model("PDA(forecast=decay, a=true)").options == {"forecast": "decay", "a": True}


@pytest.mark.parametrize(
    "text", ["PDA(gamma=open('ran', 'w'))", "PDA(0.1)", "PDA(a=1, a=2)", "PDA()()"]
)
def test_nothing_is_evaluated(text):
    with pytest.raises(pda.InputError, match="Cannot read the model"):
        parse_model(text)
    assert not Path("ran").exists()


def test_shared_options_yield_to_the_models_own():
    assert build_model("PDA(factors=8)", factors=64, seed=3).options.factors == 8
    assert build_model("MostPop", factors=64, seed=3).options.seed == 3


def test_wrappers_nest_and_take_options_for_the_wrapped_model():
    spec = parse_model("XQuAD(Adjusted(model=recbole:BPR(a='b:c'), alpha=1), pool=9)")
    assert spec.innermost == ("recbole", "BPR", {"a": "b:c"})
    assert (spec.options["pool"], spec.options["model"].options["alpha"]) == (9, 1)
    model = build_model("Adjusted(PD(gamma=0.1))", {"model.epochs": 3}, factors=8, seed=2)
    assert repr(model) == "Adjusted(PD(seed=2, factors=8, epochs=3, gamma=0.1), seed=2)"
    with pytest.raises(pda.InputError, match="PDA wraps no model"):
        build_model("PDA(decay)")
