import io
import json
import re
import sys
from pathlib import Path

import pandas as pd
import pytest

import pda_plugins as pda


@pytest.fixture(autouse=True)
def log_file(log, in_scratch_folder):
    log.to_frame().to_csv("log.csv", index=False)


def recalls(folder="out"):
    results = pd.read_csv(f"{folder}/results.csv")
    return results[results.metric == "Recall@20"].set_index("model")


def test_the_demo_shows_a_real_difference_with_the_frameworks(cli, monkeypatch):
    def with_short_bpr(text, options, **shared):
        """RecBole's own BPR would take as long as all the rest, and its figure is not checked."""
        shorter = {"epochs": 2} if text == "recbole:BPR" else {}
        return pda.build_model(text, options | shorter, **shared)

    monkeypatch.setattr("pda_plugins.study.cells.build_model", with_short_bpr)
    printed = cli("demo", "--out", "out").out
    recall = recalls().value
    assert "Generated data" in printed
    assert json.loads(recalls().details["PDA"])["users"] >= 500
    assert recall["PDA"] > 1.05 * recall["PD"] > 2 * recall["BPRMF"] > 4 * recall["MostPop"]
    assert {"recbole:PDA", "recbole:BPR", "cornac:PDA", "cornac:BPR"} <= set(recall.index)


def test_compare_shows_accuracy_and_bias_across_frameworks(cli, public_data):
    models = ["PDA", "PD", "BPRMF", "DecayPop", "recbole:PDA", "cornac:PDA", "cornac:BPR"]
    flags = [word for model in models for word in ("-m", model)]
    data = public_data / "movietweetings-100k.dat"
    printed = cli("compare", data, "--min-count", 5, *flags, "--out", "out", "--no-report").out
    for expected in ("1,214 test users", "Recall", "PopCorr", "Coverage", "Unequal epoch limits"):
        assert expected in printed
    results = recalls()
    assert results.index.tolist() == models
    for model in ("recbole:PDA", "cornac:PDA"):
        assert results.engine[model] == "fused"
        assert results.value[model] == pytest.approx(results.value["PDA"], rel=0.01)
    assert json.loads(results.options["cornac:BPR"])["k"] == 64
    assert {path.name for path in Path().iterdir()} == {"log.csv", "out"}


def test_compare_equals_the_python_interface_and_hides_validation_items(cli):
    printed = cli("compare", "log.csv", "-m", "MostPop", "--split", "random", "--json")
    figures = {row["metric"]: row["value"] for row in json.loads(printed.out)}
    split = pda.random_split("log.csv")
    lists = pda.MostPop().fit(split.train).recommend(split.test_users, exclude=split.validation)
    result = pda.evaluate(lists, split.train, split.test, validation=split.validation)
    assert figures == result.summary
    assert result.counts["seen_items"] == 0


def test_a_failing_model_does_not_cost_the_others_results(cli):
    printed = cli(
        "compare",
        "log.csv",
        "-m",
        "PDA(learning_rate=1e9)",
        "-m",
        "MostPop",
        "--out",
        "out",
        status=2,
    )
    assert "failed: PDA diverged" in printed.out
    assert "Only 1" in printed.err  # test users
    assert recalls().index.tolist() == ["MostPop"]


def test_fit_recommend_and_audit(cli, log):
    chosen = cli("fit", "log.csv", "-m", "PDA(epochs=30)", "--out", "model.pda").err
    model = pda.load("model.pda")
    assert f"Chose epochs={model.details['epochs']} " in chosen
    assert len(model.train) == len(log)
    lists = pd.read_csv(io.StringIO(cli("recommend", "model.pda", "-k", 3, "-u", 7).out), dtype=str)
    assert lists["item"].tolist() == model.recommend([7], k=3)["item"].tolist()
    cli("recommend", "model.pda", "-k", 10, "--out", "lists.csv")
    summary = json.loads(cli("audit", "lists.csv", "--train", "log.csv", "-k", 10, "--json").out)
    assert summary == pytest.approx(pda.evaluate(model.recommend(k=10), log, k=10).summary)
    printed = cli("audit", "lists.csv", "--train", "log.csv", "-k", 10).out
    assert "nothing amiss" not in printed
    assert f"of the items (Gini {summary['Gini@10']:.3f})" in printed


def test_compare_over_folds_with_three_frameworks(cli):
    models = [
        "lenskit:UserKNN(min_nbrs=2, min_sim=-1)",
        "lenskit:BMF(bias=False)",
        "cornac:UserKNN",
        "recbole:Pop",
    ]
    flags = [word for model in models for word in ("-m", model)]
    flags += ["--folds", 2, "--scenario", 3, "--factors", 4]
    printed = cli("compare", "log.csv", *flags, "--out", "out", "--no-report").out
    assert printed.count(f"{models[0]} [core]") >= 2
    assert "made-up ratings" in printed
    results = pd.read_csv("out/results.csv").set_index(["metric", "fold", "model"])
    assert results.engine["PL@20", "all"].tolist() == ["core", "lenskit", "cornac", "recbole"]
    assert (results.p_lower["PL@20", "all"] < 0.005).tolist() == [True, True, True, False]
    assert not re.search(r"BMF.*\*", printed)  # which trains at random, on one seed
    rmse = results.value["RMSE"].xs(models[0], level="model")
    assert rmse["all"] == pytest.approx((rmse["1"] + rmse["2"]) / 2)


def test_audit_compares_several_files_and_writes_the_report(cli, split):
    for name in ("train", "test"):
        getattr(split, name).to_frame().to_csv(f"{name}.csv", index=False)
    popular, recent = (m().fit(split.train).recommend() for m in (pda.MostPop, pda.DecayPop))
    popular.to_csv("ours.csv", index=False)
    recent[["user", "item", "score"]].to_csv("elliot.tsv", sep="\t", header=False, index=False)
    arguments = ("audit", "ours.csv", "elliot.tsv", "--train", "train.csv", "--test", "test.csv")
    summaries = json.loads(cli(*arguments, "--json", "--out", "out").out)
    assert (
        summaries["elliot.tsv"]["NDCG@20"]
        == pda.evaluate(recent, split.train, split.test).summary["NDCG@20"]
    )
    assert "elliot.tsv has the highest Recall@20" in Path("out/report.html").read_text()
    without_test = cli(*arguments[:-2], "--out", "out").out
    assert "Coverage" in without_test
    assert Path("out/earlier/1/results.csv").exists()


def test_run_shows_its_plan_and_then_resumes(cli):
    Path("study.yaml").write_text(
        "data: log.csv\nseeds: [0, 1]\nmodels: [MostPop, {model: PD, options: {l2: 1e-3}}]\n"
    )
    assert "4 cells, 4 to run" in cli("run", "study.yaml", "--dry-run").out
    assert not Path("study-results").exists()
    first, second = (cli("run", "study.yaml", "--workers", 1, "--no-report") for _ in range(2))
    assert first.out == second.out
    assert "already holds this study" in second.err
    assert "4 cells, 0 to run" in cli("run", "study.yaml", "--dry-run").out


def test_describe(cli):
    cli("describe", "log.csv", "--out", "out")
    assert "Popularity drifts by" in Path("out/report.html").read_text()
    assert "drift from previous" in cli("describe", "log.csv").out
    profile = json.loads(cli("describe", "log.csv", "--stages", 4, "--json").out)
    assert (profile["users"], len(profile["drift"])) == (400, 4)


def test_models_lists_options(cli):
    assert "gamma=0.22" in cli("models").out
    assert "Exponent of popularity" in cli("models", "PD").out
    assert json.loads(cli("models", "--json").out)["PD"]["gamma"] == 0.02


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare nothing.csv", "no such file"),
        ("compare log.csv -m PAD", "Did you mean 'PD"),
        ("compare log.csv -m PDA(gama=1)", "Did you mean 'gamma'"),
        ("compare log.csv -m cornak:BPR", "Did you mean 'cornac'"),
        ("compare log.csv --min-count 999", "Lower min_count"),
        ("compare log.csv --split time", "--at"),
        ("compare log.csv --split random --stages 5", "n_stages does not apply"),
        ("compare log.csv --fold-column part", "no column 'part'"),
        ("compare log.csv --user who", "no column 'who'"),
        ("compare log.csv --end soon", "'soon'"),
        ("compare log.csv --out log.csv/out", "Not a directory"),
        ("compare log.csv --frontier Gini --split replay", "in a replay"),
        ("compare log.csv --frontier Gini --method xquad", "Did you mean 'XQuAD'"),
        ("compare log.csv --method XQuAD", "--frontier"),
        ("compare log.csv --frontier Gini --json", "Give --out"),
        ("fit log.csv -m cornac:BPR --out m", "saved by its framework"),
        ("fit log.csv --out log.csv", "is not a model file"),
        ("recommend log.csv", "not a pda-plugins model file"),
        ("recbole --dataset=ml-100k", "Name a model"),
        ("recbole --model=Nothing", "Unknown RecBole model"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, arguments, message):
    printed = cli(*arguments.split(), status=2)
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize("framework", ["recbole", "cornac", "lenskit", "implicit"])
def test_a_missing_framework_gives_the_install_command(cli, monkeypatch, framework):
    monkeypatch.setitem(sys.modules, framework, None)  # how Python marks a module as absent
    printed = cli("compare", "log.csv", "-m", f"{framework}:BPR", status=2)
    assert f'pip install ".[{framework}]"' in printed.err


def test_a_budget_and_fresh_counts_steer_a_saved_model(cli, log):
    log.to_frame().to_csv("steered.csv", index=False)
    fit = ("fit", "steered.csv", "-m", "AutoPDA", "--out", "model.pda", "--budget")
    assert "The closest is Coverage@20 1." in cli(*fit, "Coverage>=2", status=2).err
    assert "meets the budget" in cli(*fit, "Coverage>=0.8").err
    assert pda.evaluate(pda.load("model.pda").recommend(), log).summary["Coverage@20"] >= 0.8
    rare = log.item_ids[log.item_counts.argmin()]
    Path("counts.csv").write_text(f"item,count\n{rare},5\n")
    flags = ("--counts", "counts.csv", "--inference-gamma", 2, "--out", "lists.csv")
    cli("recommend", "model.pda", "-k", 1, *flags)
    assert pda.read_lists("lists.csv")["item"].mode()[0] == str(rare)


def test_redirected_output_is_utf_8_whatever_the_systems_code_page(python):
    rows = pd.DataFrame({"user": ["a", "b", "b"], "item": ["x", "x", "Идиот"]})
    pda.MostPop().fit(rows).save("model.pda")
    code = "import sys; from pda_plugins.cli.app import main; sys.argv[1:] = {}; main()"
    assert "a,Идиот" in python(code.format(["recommend", "model.pda"]), PYTHONIOENCODING="cp1252")


def test_a_budget_holds_for_the_lists_of_the_saved_model(cli, public_data):
    data = public_data / "online-retail.parquet"
    budget = ("-m", "AutoPDA(factors=8)", "--min-count", 60, "--budget", "PL<=20")
    printed = cli("fit", data, *budget, "--out", "model.pda").err
    model = pda.load("model.pda")
    served = pda.evaluate(model.recommend(), model.log).summary["PL@20"]
    assert served <= 20 and f"PL@20 {served:.4g}" in printed
