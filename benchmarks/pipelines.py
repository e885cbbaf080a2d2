"""From a file to evaluated lists, as each interface's users do it, on the same stage split.

`python -m benchmarks.pipelines NAME FILE MODEL` runs one, and prints its seconds and peak memory.
Each is a generator that yields the name of the step that it has just finished.
"""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path

from benchmarks.memory import own_peak_gigabytes

EPOCHS, FACTORS, K = 20, 64, 20


def python(file: Path, _: str) -> Iterator[str]:
    import pda_plugins as pda
    from pda_plugins.report.publishing import publish
    from pda_plugins.study.cells import Fit, Variant
    from pda_plugins.study.comparison import Comparison
    from pda_plugins.study.outcomes import Outcome, Run

    yield "import"
    log = pda.read_interactions(file)
    yield "read"
    split = pda.stage_split(log)
    yield "split"
    model = pda.PDA(epochs=EPOCHS).fit(split.train)
    yield "fit"
    lists = model.recommend(split.test_users, K)
    yield "recommend"
    result = pda.evaluate(lists, split.train, split.test, K)
    yield "evaluate"
    run = Run(0, repr(split), [(None, repr(split), Fit({}, {}, result, {}))])
    outcomes = [Outcome(Variant("PDA", "PDA"), [run])]
    publish("PDA", Comparison(file.name, log, repr(split), outcomes), Path("out"))
    yield "report"


def command(file: Path, report: str) -> Iterator[str]:
    """It validates after every epoch, which the others do not."""
    from pda_plugins.cli.app import main

    sys.argv[1:] = ["compare", str(file), "-m", f"PDA(epochs={EPOCHS})", "--out", "out", report]
    with suppress(SystemExit):
        main()
    assert Path("out/results.csv").exists()
    yield "all"


def recbole(file: Path, model: str) -> Iterator[str]:
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_model, get_trainer

    yield "import"
    settings = {
        "data_path": str(file.parents[1]),
        "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
        "eval_args": {"split": {"stages": 10}},
        "epochs": EPOCHS,
        "topk": K,
        "valid_metric": f"Recall@{K}",
        "eval_batch_size": 1 << 23,  # its default takes one user at a time
    }
    config = Config(model, file.stem, config_dict=settings)
    dataset = create_dataset(config)
    yield "read"
    train, _, test = data_preparation(config, dataset)
    yield "split"
    trainer = get_trainer(config["MODEL_TYPE"], model)(
        config, get_model(model)(config, train.dataset)
    )
    trainer.fit(train, saved=False)
    yield "fit"
    trainer.evaluate(test, load_best_model=False)
    yield "evaluate"


def cornac(file: Path, model: str) -> Iterator[str]:
    from cornac import data, metrics, models
    from cornac.eval_methods import ranking_eval

    import pda_cornac

    yield "import"
    rows = data.Reader().read(str(file), "UIRT", "\t", skip_lines=1)
    yield "read"
    method = pda_cornac.StageSplit(rows)
    yield "split"
    fitted = (pda_cornac.PDA if model == "PDA" else models.BPR)(k=FACTORS, max_iter=EPOCHS)
    fitted.fit(method.train_set)
    yield "fit"
    ranking_eval(fitted, [metrics.Recall(K), metrics.NDCG(K)], method.train_set, method.test_set)
    yield "evaluate"


def lenskit(file: Path, model: str) -> Iterator[str]:
    import pandas as pd
    from lenskit import als, batch, data, metrics, pipeline

    import pda_lenskit
    import pda_plugins as pda

    yield "import"
    names = ["user_id", "item_id", "rating", "timestamp"]
    frame = pd.read_csv(file, sep="\t", header=0, names=names)
    yield "read"
    train_rows, _, test_rows = pda.stage_split(frame).rows
    train = data.from_interactions_df(frame.iloc[train_rows])
    test = data.ItemListCollection.from_df(frame.iloc[test_rows], "user_id")
    yield "split"
    scorer = (
        pda_lenskit.PDA(split="time", epochs=EPOCHS)
        if model == "PDA"
        else als.ImplicitMFScorer(embedding_size=FACTORS, epochs=EPOCHS, user_embeddings="prefer")
    )
    (recommender := pipeline.topn_pipeline(scorer, n=K)).train(train)
    yield "fit"
    lists = batch.recommend(recommender, test.keys(), n_jobs=1)
    yield "recommend"
    metrics.RunAnalysis(metrics.Recall(K), metrics.NDCG(K)).measure(lists, test)
    yield "evaluate"


def main(name: str, file: str, model: str) -> None:
    warnings.simplefilter("ignore", FutureWarning)
    sys.argv[1:] = []  # RecBole reads them
    pipelines = {p.__name__: p for p in (python, command, recbole, cornac, lenskit)}
    seconds, start = {}, time.perf_counter()
    with redirect_stdout(sys.stderr):
        for step in pipelines[name](Path(file), model):
            seconds[step] = -start + (start := time.perf_counter())
    print(json.dumps({"seconds": seconds, "peak": own_peak_gigabytes()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
