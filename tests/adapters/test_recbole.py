import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.quick_start import load_data_and_model, objective_function
from recbole.trainer import HyperTuning, Trainer
from recbole.utils import get_model, get_trainer, init_seed
from recbole.utils.case_study import full_sort_topk

import pda_plugins as pda
from pda_plugins.study.spec import build_model
from pda_recbole.scoring import as_recommender
from tests.backbones import Pairs, Towers

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
STAGES = {"split": {"stages": {"min_count": 3}}}


@pytest.fixture(autouse=True)
def atomic_file(log, in_scratch_folder):
    Path("dataset/log").mkdir(parents=True)
    header = ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]
    log.to_frame().to_csv("dataset/log/log.inter", sep="\t", header=header, index=False)


class Run:
    """The steps of run_recbole, kept apart."""

    def __init__(self, model="PDA", trainer=None, **settings):
        config = Config(model, "log", config_dict={"epochs": 3, "seed": 0} | settings)
        init_seed(config["seed"], True)
        self.config, self.dataset = config, create_dataset(config)
        self.train, self.valid, self.test = data_preparation(config, self.dataset)
        self.model = get_model(model)(config, self.train.dataset)
        self.trainer = (trainer or get_trainer(config["MODEL_TYPE"], model))(config, self.model)

    def fit(self, validate=True):
        self.trainer.fit(self.train, self.valid if validate else None, verbose=False)
        return self

    def frame(self, loader):
        rows = loader.dataset.inter_feat
        fields = {"user": "user_id", "item": "item_id"}
        return pd.DataFrame(
            {n: self.dataset.id2token(f, rows[f]).astype(int) for n, f in fields.items()}
        )

    def lists(self, k):
        users = self.test.uid_list.numpy()
        items = full_sort_topk(users, self.model, self.test, k)[1].flatten()
        tokens = self.dataset.id2token
        return pd.DataFrame(
            {"user": tokens("user_id", users.repeat(k)), "item": tokens("item_id", items)}
        )


def pairs(frame):
    return set(zip(frame.user.astype(int), frame["item"].astype(int), strict=True))


def test_the_model_is_found_from_keyword_yaml_and_flag_with_no_import_of_ours(python):
    Path("my.yaml").write_text("model: PD\ndataset: log\nepochs: 1\n")
    code = """
import glob, sys
from recbole.quick_start import run_recbole, objective_function
run_recbole(model="PDA", dataset="log", config_dict={"epochs": 1})
print(objective_function(config_file_list=["my.yaml"])["model"])
sys.argv.append("--model=PDG")
print(objective_function(config_file_list=["my.yaml"])["model"], len(glob.glob("saved/PDA-*")))
"""
    assert python(code).split() == ["PD", "PDG", "1"]


def test_the_hook_is_light_and_can_be_turned_off(python):
    assert python("import sys; print([m for m in sys.modules if 'pda' in m])") == "['pda_recbole']"
    code = "from recbole.utils import get_model; {}; print(get_model('PDA').__name__)"
    assert "in get_model" in python(code.format("0"), fails=True, PDA_RECBOLE_HOOK="0")
    late = "import recbole.trainer, pda_recbole"
    assert python(code.format(late), PDA_RECBOLE_HOOK="0") == "PDA"


def test_building_a_model_does_not_turn_the_hook_on(python):
    code = """
import sys, pda_plugins as pda
pda.build_model("PDA")
try:
    pda.build_model("recbole:BPR")
except pda.InputError as error:
    print(error)
print("pda_recbole" in sys.modules)
"""
    refusal, is_on = python(code, PDA_RECBOLE_HOOK="0").splitlines()
    assert "PDA_RECBOLE_HOOK=0" in refusal
    assert is_on == "False"


def test_the_hook_works_from_a_wheel(python):
    root = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()],
        cwd=root,
        check=True,
    )
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")
    code = """
import os, site, sys
del os.environ["PDA_RECBOLE_HOOK"]
sys.path.insert(0, os.path.abspath("site"))
site.addsitedir("site")
from recbole.utils import get_model
print(sys.modules[get_model("PDA").__module__].__file__)
"""
    assert python(code, PDA_RECBOLE_HOOK="0") == str(Path("site/pda_recbole/models.py").resolve())


def test_pda_recbole_runs_the_model_of_a_yaml_file(cli):
    Path("my.yaml").write_text("model: PDA\nmetrics: [Recall, MRR, ARP]\n")
    printed = cli("recbole", "--config_files", "my.yaml", "-d", "log", "--epochs=2").out
    assert 0 < json.loads(printed)["test_result"]["arp@10"] < 1
    assert len(list(Path("saved").glob("PDA-*"))) == 1


@pytest.mark.parametrize("name", ["PD", "PDA", "PDG", "BPRMF"])
def test_recboles_loop_trains_the_cores_model(split, name):
    run = Run(name, eval_args=STAGES).fit(validate=False)
    assert run.trainer.engine == "fused"
    core = getattr(pda, name)(epochs=3).fit(split.train)
    rows = run.dataset.token2id("item_id", split.train.item_ids.astype(str).tolist())
    np.testing.assert_array_equal(run.model.item_embedding.weight.detach()[rows], core.item_factors)
    assert pairs(run.lists(5)) == pairs(core.recommend(split.test_users, k=5))
    batch = next(iter(run.train))
    everything = run.model.full_sort_predict(batch).view(len(batch), -1)
    torch.testing.assert_close(
        run.model.predict(batch), everything[range(len(batch)), batch["item_id"]]
    )


def test_resuming_equals_an_unbroken_run():
    first, resumed = Run(epochs=2).fit(validate=False), Run(epochs=4)
    resumed.trainer.resume_checkpoint(first.trainer.saved_model_file)
    weights = [r.fit(validate=False).model.user_embedding.weight for r in (resumed, Run(epochs=4))]
    assert torch.equal(*weights)


def test_a_checkpoint_opens_in_a_new_process(python):
    run = Run(metrics=["Recall", "MRR", "ARP"]).fit()
    expected = run.trainer.evaluate(run.test)
    code = f"""
import json
from recbole.quick_start import load_data_and_model
from recbole.trainer import Trainer
config, model, _, _, _, test = load_data_and_model({run.trainer.saved_model_file!r})
print(json.dumps(Trainer(config, model).evaluate(test, load_best_model=False)))
"""
    assert json.loads(python(code)) == expected


def test_hyper_tuning_searches_our_options():
    Path("fixed.yaml").write_text("model: PDA\ndataset: log\nepochs: 2\n")
    space = {"choice": {"gamma": [0.02, 0.5]}}
    tuning = HyperTuning(
        objective_function, params_dict=space, fixed_config_file_list=["fixed.yaml"]
    )
    tuning.run()
    assert set(tuning.params2result) == {"gamma:0.02", "gamma:0.5"}
    assert len(set(tuning.score_list)) == 2


def test_a_forked_worker_can_train_after_its_parent(python):
    code = """
import multiprocessing, pda_plugins as pda
log = pda.generate_log()
def epochs(n): return pda.PDA(epochs=n, threads=2).fit(log).recommend().shape[1]
epochs(1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(epochs, [2]).get(60))
"""
    assert python(code) == "4"


def test_calculate_loss_is_the_papers_with_each_rows_stage(split):
    run = Run(eval_args=STAGES, reg_weight=0).fit()
    batch, popularity = next(iter(run.train)), pda.stage_popularity(split.train)
    stages = np.searchsorted(split.train.stage_edges, batch["pda_exact_time"], side="right")

    def scores(field):
        dots = (
            run.model.user_embedding(batch["user_id"]) * run.model.item_embedding(batch[field])
        ).sum(1)
        dots, items = (
            dots.detach().numpy(),
            run.dataset.id2token("item_id", batch[field]).astype(int),
        )
        weights = popularity.reindex(items, fill_value=0).values[range(len(items)), stages - 1]
        return np.where(dots > 0, dots + 1, np.exp(dots)) * weights**0.22

    expected = np.log1p(np.exp(scores("neg_item_id") - scores("item_id"))).mean()
    assert run.model.calculate_loss(batch).item() == pytest.approx(expected, rel=1e-5)


def test_the_stock_trainer_learns_as_well():
    fused, stock = (Run(trainer=t, epochs=15, eval_args=STAGES).fit() for t in (None, Trainer))
    losses = stock.trainer.train_loss_dict
    assert losses[14] < 0.8 * losses[0]
    assert (
        stock.trainer.best_valid_result["recall@10"]
        > 0.8 * fused.trainer.best_valid_result["recall@10"]
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": "adam"},
        {"train_batch_size": 2048},
        {"weight_decay": 1e-4},
        {"train_neg_sample_args": {"sample_num": 2}},
    ],
)
def test_a_setting_that_the_kernel_lacks_is_honoured_by_torch(settings):
    run = Run(epochs=1, **settings).fit()
    assert run.trainer.engine == "torch"
    assert run.trainer.optimizer.defaults["lr"] == (0.001 if "learner" in settings else 0.1)
    assert all(state["step"] > 0 for state in run.trainer.optimizer.state.values())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0.1}, "Did you mean 'gamma'"),
        ({"factors": 8}, "Did you mean 'embedding_size'"),
        ({"embedding_size": 0}, r"PDA\(embedding_size=0\)"),
        ({"train_neg_sample_args": None}, "negative samples"),
        ({"load_col": {"inter": ["user_id", "item_id"]}}, "needs timestamps.*load_col.*PDG"),
        ({"eval_args": {"split": {"stages": {"mincount": 3}}}}, "Did you mean 'min_count'"),
        ({"metrics": ["MRR", "ARP"], "eval_args": {"mode": "uni10"}}, "mode: full"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(pda.InputError, match=message):
        Run(**settings)


TIMED = {"load_col": {"inter": ["user_id", "item_id", "timestamp"]}}


@pytest.mark.parametrize(
    ("settings", "forecast"),
    [
        ({}, "history"),
        ({"rm_dup_inter": "first"}, "history"),
        ({"eval_args": {"order": "TO"}} | TIMED, "history"),
        ({"eval_args": {"order": "TO", "group_by": "none"}} | TIMED, "linear"),
    ],
)
def test_choosing_pda_keeps_recboles_split_which_decides_the_forecast(settings, forecast):
    rows = pd.read_csv("dataset/log/log.inter", sep="\t").sample(frac=1, random_state=0)
    rows.to_csv("dataset/log/log.inter", sep="\t", index=False)
    ours, stock = Run("PDA", **settings), Run("BPR", **settings)
    assert pairs(ours.frame(ours.test)) == pairs(stock.frame(stock.test))
    assert ours.model.core.details["forecast"] == forecast


def test_one_setting_gives_any_model_the_stage_split(split):
    run = Run("BPR", eval_args=STAGES)
    for loader, part in (
        (run.train, split.train),
        (run.valid, split.validation),
        (run.test, split.test),
    ):
        assert pairs(run.frame(loader)) == pairs(part.to_frame())
    settings = {"eval_args": STAGES | {"order": "TO"}, "train_neg_sample_args": None, "epochs": 1}
    sequential = Run("GRU4Rec", metrics=["MRR", "Gini"], MAX_ITEM_LIST_LENGTH=3, **settings).fit()
    times = [
        loader.dataset.inter_feat["timestamp"] for loader in (sequential.train, sequential.test)
    ]
    assert times[0].max() <= times[1].min()
    assert 0 < sequential.trainer.best_valid_result["gini@10"] < 1


def test_our_metrics_match_recboles_after_the_conversions():
    theirs = [
        "Recall",
        "MRR",
        "NDCG",
        "Hit",
        "Precision",
        "AveragePopularity",
        "ItemCoverage",
        "GiniIndex",
        "ShannonEntropy",
    ]
    names = [*theirs, "ARP", "PL", "PopCorr", "PopRSP", "DeltaGAP"]
    run = Run(
        "BPR",
        metrics=names,
        metric_decimal_place=12,
        learning_rate=0.05,
        item_inter_num_interval="[8,inf)",
    ).fit()
    found = {name.removesuffix("@10"): v for name, v in run.trainer.evaluate(run.test).items()}
    train, valid, test = map(run.frame, (run.train, run.valid, run.test))
    result = pda.evaluate(run.lists(10), train, test, k=10, validation=valid)
    ours = {name.removesuffix("@10").lower(): value for name, value in result.summary.items()}
    n, padded = train["item"].nunique(), run.dataset.item_num
    converted = ours | {
        "hit": ours["hr"],
        "averagepopularity": ours["arp"] * train.user.nunique(),
        "itemcoverage": ours["coverage"] * n / padded,
        "giniindex": 1 - (1 - ours["gini"]) * n / padded,
        "shannonentropy": ours["entropy"] / (ours["coverage"] * n),
    }
    del found["mrr"]
    assert len(found) == 15
    assert found == pytest.approx({name: converted[name] for name in found})


@pytest.mark.parametrize("name", ["LightGCN", "NeuMF", "MultiVAE", "EASE", "RaCT"])
def test_recboles_own_models_run_on_our_split(split, name):
    options = {"RaCT": "pretrain_epochs=2", "EASE": ""}.get(name, "epochs=2")
    model = build_model(f"recbole:{name}({options})", factors=8).fit(split.train, split.validation)
    lists = model.recommend(split.validation.user_ids)
    result = pda.evaluate(lists, split.train, split.validation)
    assert result.counts["seen_items"] == result.counts["short_lists"] == 0
    if name != "RaCT":  # which only pre-trains by default
        assert result.summary["Recall@20"] == pytest.approx(model.details["validation_recall"])
    assert model.details.get("factors") == (8 if name in ("LightGCN", "NeuMF") else None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lightgcn", "Did you mean 'LightGCN'"),
        ("SASRec", "Unknown general RecBole model"),
        ("BPR(embeding_size=8)", "Did you mean 'embedding_size'"),
        ("BPR(eval_args={})", "the comparison splits"),
        ("PDA(gamma='0.1+0.1')", "gamma='0.1"),
    ],
)
def test_bad_recbole_specs_are_refused(text, message):
    with pytest.raises(pda.InputError, match=message):
        build_model(f"recbole:{text}")


def test_checkpoints_load_without_trusting_every_file():
    file = Run(epochs=1).fit().trainer.saved_model_file
    assert load_data_and_model(file)[0]["model"] == "PDA"
    with pytest.raises(Exception, match="Weights only load failed"):
        torch.load(file)


@pytest.mark.parametrize("backbone", [Towers, Pairs])
@pytest.mark.parametrize("step", [{}, {"weight_decay": 1e-6}], ids=["ours", "RecBole's"])
def test_a_users_backbone_trains_and_comes_back_from_a_checkpoint(backbone, step):
    run = Run("PD", backbone=backbone, eval_args=STAGES, epochs=12, embedding_size=16, **step)
    untrained = run.trainer.evaluate(run.test, load_best_model=False)["recall@10"]
    result = run.fit().trainer.evaluate(run.test)
    assert result["recall@10"] > 1.5 * untrained
    config, model, _, _, _, test = load_data_and_model(run.trainer.saved_model_file)
    trainer = get_trainer(config["MODEL_TYPE"], "PD")(config, model)
    trainer.eval_collector.data_collect(run.train)
    assert trainer.evaluate(test, load_best_model=False) == result


@pytest.mark.parametrize("trainer", [None, Trainer])
def test_autopda_trains_once_and_its_checkpoint_holds_its_choice(trainer):
    run = Run("AutoPDA", trainer, eval_args=STAGES).fit()
    model = load_data_and_model(run.trainer.saved_model_file)[1]
    assert model.chosen == run.model.core.chosen_options()
    assert bool(model.chosen) == (trainer is None)  # RecBole's own passes no validation rows
    lists, run.model = run.lists(5), model
    assert run.lists(5).equals(lists)
    assert pairs(lists) == pairs(run.trainer.model.core.recommend(lists.user.unique(), 5))


def test_a_model_that_recbole_trained_is_wrapped_as_it_is():
    run = Run("BPR", eval_args=STAGES).fit()
    scores = as_recommender(run.model, run.train.dataset)
    lists = pda.Adjusted(scores, inference_gamma=0).recommend(k=1, exclude_seen=False)
    users, items = (run.dataset.token2id(f"{n}_id", list(lists[n])) for n in ("user", "item"))
    own = run.model.user_embedding.weight[users] * run.model.item_embedding.weight[items]
    np.testing.assert_allclose(lists.score, own.sum(dim=1).detach() + 1, rtol=1e-5)


def test_a_device_that_recbole_does_not_run_on_is_refused():
    with pytest.raises(pda.InputError, match="RecBole runs on cpu"):
        Run(device="cuda", gpu_id="")
