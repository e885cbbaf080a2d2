"""Every registered model, by name, in `run_recbole`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from recbole.config import Config
from recbole.data.interaction import Interaction
from recbole.model.general_recommender import BPR
from recbole.quick_start import load_data_and_model
from recbole.trainer import Trainer
from recbole.utils import get_model, get_trainer

import pda_plugins as pda
from pda_plugins import plugins
from pda_plugins.models.parts.wrapper import Wrapper
from tests.adapters.recbole_runs import STAGES, figures, loaders, quieten, write_rows

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
NOT_GENERIC = ("PD", "PDA", "PDG", "BPRMF", "DMF")
GENERIC = [name for name in plugins.registered("model") if name not in NOT_GENERIC]
EXAMPLE = Path(__file__).parents[2] / "docs/example_plugin/pda_example.py"


@pytest.fixture(autouse=True)
def rows(in_scratch_folder, monkeypatch):
    quieten(monkeypatch)
    frame = pda.generate_log(150, 100, 3000).to_frame()[["user", "item", "timestamp"]]
    frame["rating"] = np.random.default_rng(0).integers(1, 6, len(frame))
    write_rows(frame)
    return frame


def saved_model():
    _, model, dataset, _, _, test = load_data_and_model(next(Path("saved").glob("*.pth")))
    return model, dataset, test


def assert_scores_as(core):
    """The checkpoint's scores, for whole rows and for pairs, are those of this core model."""
    model, dataset, _ = saved_model()
    user_ids, item_ids = core.train.user_ids[:20], core.train.item_ids
    users = torch.tensor(dataset.token2id("user_id", list(user_ids.astype(str))))
    items = torch.tensor(dataset.token2id("item_id", list(item_ids.astype(str))))
    expected = np.nan_to_num(core.score(user_ids), nan=-1e30)
    with torch.no_grad():
        block = model.full_sort_predict(Interaction({"user_id": users})).view(len(users), -1)
        pairs = model.predict(Interaction({"user_id": users, "item_id": items[:20]}))
    np.testing.assert_allclose(block[:, items], expected, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(pairs, expected.diagonal(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", GENERIC)
def test_a_registered_model_runs_by_name_and_scores_as_in_the_core(rows, name):
    result = figures(name, eval_args=STAGES, seed=0, repeatable=name == "BuyAgain")
    assert 0 < result["arp@10"] < 1
    model_class, options = plugins.lookup("model", name), {}
    if "epochs" in model_class.options_class.model_fields:
        options = {"epochs": 2}
    if issubclass(plugins.lookup("model", name), Wrapper):
        options = {"model.epochs": 2}
    split = pda.stage_split(rows)
    assert_scores_as(pda.build_model(name, options, threads=1).fit(split.train, split.validation))


def test_a_wrappers_keys_reach_it_and_the_model_inside(rows):
    keys = {"wrapped_model": "PDA", "embedding_size": 8, "alpha": 2.0, "wrapped_alpha": 1.0}
    figures("Adjusted", eval_args=STAGES, seed=0, inference_gamma=0.5, **keys)
    inner = pda.PDA(factors=8, alpha=1.0, epochs=2, threads=1)
    split = pda.stage_split(rows)
    core = pda.Adjusted(inner, alpha=2.0, inference_gamma=0.5)
    assert_scores_as(core.fit(split.train, split.validation))


def test_a_plugins_model_runs_from_yaml_and_its_checkpoint_opens_in_a_new_process(python):
    shutil.copy(EXAMPLE, ".")
    Path("example-1.0.dist-info").mkdir()
    Path("example-1.0.dist-info/METADATA").write_text("Name: example\nVersion: 1.0\n")
    Path("example-1.0.dist-info/entry_points.txt").write_text("[pda_plugins]\nx = pda_example\n")
    Path("my.yaml").write_text("model: LeastPop\ndataset: log\nmetrics: [MRR, ARP, Novelty]\n")
    training = """
import json
from recbole.quick_start import run_recbole
print(json.dumps(run_recbole(config_file_list=["my.yaml"])["test_result"]))
"""
    loading = """
import glob, json
from recbole.quick_start import load_data_and_model
from recbole.trainer import Trainer
config, model, _, _, _, test = load_data_and_model(glob.glob("saved/LeastPop-*")[0])
print(json.dumps(Trainer(config, model).evaluate(test, load_best_model=False)))
"""
    result = json.loads(python(training))
    assert json.loads(python(loading)) == result
    assert result["arp@10"] < figures("MostPop")["arp@10"] / 5


def test_recbole_keeps_its_own_names_and_settings(register):
    class ThresholdOptions(pda.MostPop.options_class):
        threshold: int = 0

    class Threshold(pda.MostPop):
        options_class = ThresholdOptions

    register({"SASRec": Threshold, "Threshold": Threshold})
    for name in ("DMF", "SASRec"):
        assert get_model(name).__module__.startswith("recbole.")
    figures("Threshold", model_threshold=3)
    assert saved_model()[0].core.options.threshold == 3


def test_someone_elses_class_with_one_of_our_names_gets_recboles_trainer():
    theirs = type("DICE", (BPR,), {})
    config = Config(theirs, "log", config_dict={"embedding_size": 4, "epochs": 3})
    model = theirs(config, loaders("BPR")[0].dataset)
    trainer = get_trainer(config["MODEL_TYPE"], "DICE")(config, model)
    assert type(trainer) is Trainer


def test_a_user_whom_training_lacks_gets_the_models_forecast(rows):
    rows = rows.sort_values("timestamp")
    test = rows[2700:].drop_duplicates("item")[:20].assign(user=999)
    parts = {"train": rows[:2400], "valid": rows[2400:2700], "test": test}
    for name, part in parts.items():
        write_rows(part, f"log.{name}")
    figures("DecayPop", benchmark_filename=list(parts), half_life=0.5)
    model, dataset, _ = saved_model()
    users = torch.tensor(dataset.token2id("user_id", ["999", str(rows.user.iloc[0])]))
    stranger, known = model.full_sort_predict(Interaction({"user_id": users})).view(2, -1)
    assert torch.equal(stranger, known)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("DecayPop", {"halflife": 2}, "Did you mean 'half_life'"),
        ("DecayPop", {"load_col": {"inter": ["user_id", "item_id"]}}, "timestamps.*load_col"),
        ("UserKNN", {"load_col": {"inter": ["user_id", "item_id"]}}, "ratings.*load_col"),
        ("UserKNN", {"max_nbrs": 0}, r"UserKNN\(max_nbrs=0\)"),
        ("DICE", {"weight_decay": 0.1}, "has no weight_decay"),
        ("Adjusted", {"wrapped_model": "LightGCN"}, "as_recommender"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(model, settings, message):
    with pytest.raises(pda.InputError, match=message):
        figures(model, **settings)


def test_a_checkpoint_of_0_2_0_keeps_its_forecast():
    """That release wrote every forecast's option into the config, and had no horizon."""
    figures("PDA", eval_args=STAGES)
    expected = saved_model()[0].item_offsets
    file = next(Path("saved").glob("*.pth"))
    checkpoint = torch.load(file, weights_only=False)
    settings = checkpoint["config"].final_config_dict
    settings.update(alpha=0.5, n_substages=4, half_life=4.0)
    del settings["horizon"]
    torch.save(checkpoint, file)
    assert torch.equal(saved_model()[0].item_offsets, expected)
