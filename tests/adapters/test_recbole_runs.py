"""What the manual says of `run_recbole`, tried through `run_recbole` itself."""

from pathlib import Path

import pandas as pd
import pytest
from recbole.config import Config
from recbole.data import create_dataset, create_samplers, get_dataloader
from recbole.data.dataset import Dataset
from recbole.trainer import Trainer
from recbole.utils import get_model

import pda_plugins as pda
from pda_plugins.evaluation.metric import by_result_name
from pda_plugins.models.families.neural.backbones import LightGCN
from pda_recbole.dataset import training_log
from tests.adapters.recbole_runs import DEFAULTS, STAGES, figures, loaders, quieten, run, write_rows
from tests.backbones import Graph, Pairs, Towers

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
TIMED = {"load_col": {"inter": ["user_id", "item_id", "timestamp"]}}
IN_TIME = TIMED | {"eval_args": {"order": "TO", "group_by": "none"}}
TS = {"split": {"TS": [0.8, 0.1, 0.1]}, "order": "TO"}
needs_ts = pytest.mark.skipif(
    not hasattr(Dataset, "time_based_split"), reason="This RecBole has no TS split."
)


@pytest.fixture(autouse=True)
def rows(in_scratch_folder, monkeypatch):
    quieten(monkeypatch)
    frame = pda.generate_log(150, 100, 3000).to_frame()[["user", "item", "timestamp"]]
    # An hour at today's dates, where single precision has steps of two minutes.
    frame["timestamp"] = 1.7e9 + frame["timestamp"].rank()
    write_rows(frame)
    return frame


def test_each_documented_setting_changes_the_result():
    changes = [
        {},
        {"seed": 1},
        {"epochs": 1},
        {"gamma": 0.5},
        {"inference_gamma": 1.0},
        {"n_stages": 3},
        {"alpha": 2.0},
        {"forecast": "decay"},
        {"forecast": "decay", "half_life": 4.0},
        {"forecast": "substage", "n_substages": 2},
        {"forecast": "substage", "n_substages": 5},
        {"embedding_size": 8},
        {"reg_weight": 0.05},
        {"learning_rate": 0.5},
        {"recipe": "paper"},
        {"backbone": "LightGCN"},
        {"backbone": "LightGCN", "n_layers": 1},
        {"backbone": "LightGCN", "weight_decay": 1e-4},
        {"backbone": Towers},
        {"backbone": Pairs},
        {"backbone": Graph},
        {"learner": "adam"},
        {"train_batch_size": 256},
        {"train_neg_sample_args": {"distribution": "popularity"}},
        {"train_neg_sample_args": {"dynamic": True, "candidate_num": 3}},
        {"weight_decay": 1e-4},
        {"clip_grad_norm": {"max_norm": 1e-9}},
        {"enable_amp": True},
        {"shuffle": False, "train_batch_size": 256},
    ]
    # With a small gamma, the vectors and not the forecast decide these briefly trained lists.
    usual = {"eval_args": STAGES, "gamma": 0.01, "epochs": 4, "eval_step": 4, "topk": [10, 50]}
    seen = {}
    for change in changes:
        result = tuple(figures(**usual | change).values())
        assert result not in seen, f"{change} gives what {seen[result]} gives"
        seen[result] = change


def test_lightgcn_in_run_recbole_is_the_cores():
    settings = {"eval_args": STAGES, "eval_step": 0, "seed": 0}
    found = figures(backbone="LightGCN", **settings)
    train, valid, test = loaders(**settings)
    rows = training_log(train.dataset)
    held_out = [
        pd.DataFrame(
            {
                name: loader.dataset.id2token(f"{name}_id", loader.dataset[f"{name}_id"])
                for name in ("user", "item")
            }
        )
        for loader in (valid, test)
    ]
    core = pda.PDA(backbone="LightGCN", epochs=2, threads=1).fit(rows)
    lists = core.recommend(held_out[1].user.unique(), k=10, exclude=held_out[0])
    expected = pda.evaluate(lists, rows, held_out[1], k=10).summary
    assert found["arp@10"] == pytest.approx(expected["ARP@10"])


def test_a_ready_made_backbone_may_hold_a_sparse_graph(split):
    options = pda.BPRMF(factors=8).options
    model = pda.BPRMF(backbone=LightGCN(split.train, options), factors=8, epochs=1)
    assert model.fit(split.train).item_factors.shape == (split.train.n_items, 8)


def test_autopda_has_its_one_epoch_whatever_the_schedule():
    usual = figures("AutoPDA", eval_args=STAGES)
    for schedule in ({"eval_step": 2}, {"eval_step": 0}, {"epochs": 0}):
        assert figures("AutoPDA", eval_args=STAGES, **schedule) == usual


@pytest.mark.parametrize(
    ("eval_args", "is_cut"),
    [
        pytest.param(TS, True, marks=needs_ts),
        pytest.param(TS | {"order": "RO"}, False, marks=needs_ts),
        ({"order": "TO", "group_by": "none"}, True),
        ({"order": "TO", "group_by": "none", "split": {"RS": [0.9, 0, 0.1]}}, True),
        ({"order": "TO"}, False),
        ({"order": "RO", "group_by": "none"}, False),
        ({"order": "TO", "split": {"LS": "valid_and_test"}}, False),
        ({"order": "TO", "split": {"LS": "test_only"}}, False),
    ],
)
def test_a_split_is_a_cut_in_time_if_its_test_rows_come_last(eval_args, is_cut):
    train, _, test = (loader.dataset for loader in loaders(eval_args=eval_args))
    assert (train["timestamp"].max() <= test["timestamp"].min()) == is_cut
    assert training_log(train).cut_in_time is is_cut


def test_validation_rows_from_the_past_do_not_hide_a_cut_in_time(rows):
    rows = rows.sort_values("timestamp")
    past, test = rows[:2600], rows[2600:]
    valid = past.sample(300, random_state=0)
    for name, part in {"train": past.drop(valid.index), "valid": valid, "test": test}.items():
        write_rows(part, f"log.{name}")
    settings = {"benchmark_filename": ["train", "valid", "test"]}
    assert figures(**settings) == figures(forecast="linear", **settings)
    assert figures(**settings) != figures(forecast="history", **settings)


@needs_ts
def test_autopda_forecasts_under_the_ts_split():
    write_rows(pda.generate_log(600, 400, 15_000).to_frame()[["user", "item", "timestamp"]])
    chosen, history = (figures("AutoPDA", eval_args=TS, forecast=f) for f in ("auto", "history"))
    assert chosen["recall@10"] > 1.2 * history["recall@10"]


@pytest.mark.parametrize("cache", ["save_dataset", "save_dataloaders"])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ({}, {"eval_args": STAGES}),
        ({"eval_args": STAGES}, {}),
        ({"eval_args": STAGES}, {"eval_args": {"split": {"stages": 5}}}),
        ({"model": "BPR", "eval_args": STAGES}, {"eval_args": STAGES, "learner": "adam"}),
        ({"model": "BPR"} | IN_TIME, IN_TIME),
        ({"rm_dup_inter": "first"} | TIMED, {"rm_dup_inter": "first"}),
    ],
)
def test_a_cache_does_not_change_the_result(rows, cache, earlier, later):
    write_rows(rows.sample(frac=1, random_state=0))
    fresh = figures(**later)
    loaders(**earlier, **{cache: True})
    saved = next(Path("saved").glob("log-*"))
    path_key = "dataset_save_path" if cache == "save_dataset" else "dataloaders_save_path"
    assert figures(**later, **{path_key: str(saved)}) == fresh


@pytest.mark.parametrize("cache", ["save_dataset", "save_dataloaders"])
def test_a_cache_that_fits_is_used(rows, cache):
    first = figures(eval_args=STAGES, **{cache: True})
    write_rows(rows[:2000])
    assert figures(eval_args=STAGES) == first


def test_every_model_is_judged_by_the_same_stages():
    theirs, ours = (training_log(loaders(m, eval_args=STAGES)[2].dataset) for m in ("BPR", "PDA"))
    assert theirs.timestamps.tolist() == ours.timestamps.tolist()


def test_our_metrics_find_the_training_rows_of_a_split_made_by_hand():
    config = Config("BPR", "log", config_dict=DEFAULTS)
    dataset = create_dataset(config)
    parts = dataset.build()
    samplers = create_samplers(config, dataset, parts)
    test = get_dataloader(config, "test")(config, parts[2], samplers[2])
    model = get_model("BPR")(config, parts[0])
    expected = Trainer(config, model).evaluate(test, load_best_model=False)
    for part in parts:
        del part.pda_training  # as when they come from split_by_ratio
    assert Trainer(config, model).evaluate(test, load_best_model=False) == expected


def test_every_name_of_a_metric_has_its_direction():
    for name, metric in by_result_name().items():
        config = Config("PDA", "log", config_dict={"valid_metric": f"{name}@10"})
        assert config["valid_metric_bigger"] == metric.higher_is_better, name


@pytest.mark.parametrize(
    ("name", "unbiased"),
    [("ARP_recent", 0), ("PL", 0), ("PL_recent", 0), ("DeltaGAP_niche", 0), ("RecRate_10", 0.1)],
)
def test_the_least_biased_epoch_is_kept(name, unbiased):
    settings = {"metrics": ["Recall", name.partition("_")[0]], "eval_args": STAGES}
    key = f"{name}@10".lower()
    by_epoch = [
        run("BPRMF", epochs=n, eval_step=n, **settings)["best_valid_result"][key] for n in (1, 2, 3)
    ]
    kept = run("BPRMF", epochs=3, valid_metric=key, **settings)["best_valid_result"][key]
    assert len(set(by_epoch)) == 3
    assert kept == min(by_epoch, key=lambda value: abs(value - unbiased))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"valid_metric": "ARP_recent@10"}, "needs a split in time"),
        ({"valid_metric": "DeltaGAP@10", "metrics": ["MRR", "DeltaGAP"]}, "deltagap_niche@10"),
        ({"valid_metric": "ARP@10", "valid_metric_bigger": True}, "not the direction"),
        ({"eval_args": {"split": {"stages": 10, "RS": [8, 1, 1]}}}, "Keep one"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(settings, message):
    with pytest.raises(pda.InputError, match=message):
        run(**settings)
