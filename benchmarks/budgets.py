"""What a Gini budget costs by prices and by the other methods, and how long prices take."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import pda_plugins as pda
from benchmarks.logs import plan_for
from benchmarks.rivals.cases import recalls_of
from benchmarks.rivals.ratios import Estimate, paired
from benchmarks.targets import Targets
from pda_plugins.report.terminal import print_table

BUDGETS = {
    "MovieTweetings": 0.9,
    "Online Retail": 0.8,
    "Globo": 0.9,
    "Video games": 0.9,
    "Ciao": 0.9,
    "Steam": 0.8,
}
MODELS = ("AutoPDA", "cornac:BPR(k=64, learning_rate=0.02, max_iter=100)")
STRENGTHS, HALVINGS = (0.25, 0.5, 0.75, 0.9, 1.0), 6
Dial = Callable[[float], pda.Recommender]  # a method at a strength from 0 to 1


def stage_split(name: str, earlier: bool) -> pda.Split:
    """With `earlier`, the last stage stays unseen. Of Globo's users it takes a fifth."""
    dataset = plan_for(name, "stages.yaml").datasets[name]
    log, settings = dataset.log, dataset.settings
    if name == "Globo":
        log = log.take(log.users % 5 == 0)
    if earlier:
        edges = dataset.splits(0)[0].train.stage_edges
        log, settings = (
            log.take(log.timestamps < edges[-1]),
            settings | {"n_stages": len(edges) - 1},
        )
    return replace(dataset, log=log, settings=settings, _latest=None).splits(0)[0]


def rivals(model: pda.Recommender) -> Iterator[tuple[str, Dial]]:
    """Each method with each of its other settings. A model without an exponent gets Adjusted's."""
    if "inference_gamma" in model.adjustable:
        own = model.setting("inference_gamma")
        yield "the exponent", lambda s: model.adjusted(inference_gamma=own * (1 - s))
    else:
        removal = pda.Adjusted(model, inference_gamma=-1, threads=1)
        yield "the exponent", lambda s: removal.adjusted(inference_gamma=-4 * s * s)
    for beta in (0, 0.5, 1):
        made = pda.PopularityCompensation(model, beta=beta, threads=1)
        yield "PopularityCompensation", lambda s, made=made: made.adjusted(alpha=100**s - 1)
    for pool in (100, 1000):
        for made in (
            pda.XQuAD(model, pool=pool, threads=1),
            pda.XQuAD(model, pool=pool, variant="binary", threads=1),
            pda.CalibratedPopularity(model, pool=pool, threads=1),
        ):
            yield type(made).__name__, lambda s, made=made: made.adjusted(lambda_=s)


def judged(model: pda.Recommender, split: pda.Split) -> pda.Evaluation:
    lists = model.recommend(split.test_users)
    return pda.evaluate(lists, split.train, split.test, metrics=["Recall", "Gini"])


def weakest_within(dial: Dial, split: pda.Split, budget: float) -> pda.Evaluation | None:
    """The method at the lowest strength that meets the budget; None if no strength does."""
    low = 0.0
    for high in STRENGTHS:
        met = judged(dial(high), split)
        if met.summary["Gini@20"] <= budget:
            break
        low = high
    else:
        return None
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        result = judged(dial(middle), split)
        if result.summary["Gini@20"] <= budget:
            high, met = middle, result
        else:
            low = middle
    return met


def less(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(first.value - second.value, first.draws - second.draws)


def loss_ratio(ours: Estimate, theirs: Estimate) -> Estimate:
    """A gain is no loss. Where the rival loses nothing, prices must do as well to count as 0."""

    def ratio(loss: float, rivals_loss: float) -> float:
        if rivals_loss > 0:
            return max(loss, 0) / rivals_loss
        return 0.0 if loss <= rivals_loss else np.inf

    return Estimate(ratio(ours.value, theirs.value), ours.draws.combine(theirs.draws, ratio))


def contest(
    text: str, name: str, split: pda.Split, targets: Targets
) -> tuple[list[str], Estimate | None]:
    """A row of the table, and the loss of prices over that of the best rival, if any qualifies.

    The best rival is chosen on the test rows, which favours it.
    """
    model = pda.build_model(text, threads=1, progress=False).fit(split.train, split.validation)
    budget, own = BUDGETS[name], judged(model, split)
    fair = pda.within_budget(model, split.validation, f"Gini<={budget}", users=split.test_users)
    results = {"own": own, "prices": judged(fair, split)}
    assert results["prices"].summary["Gini@20"] <= budget
    row = [name, f"{own.summary['Gini@20']:.3f}", f"{budget}", f"{own.summary['Recall@20']:.4f}"]
    found = [(label, weakest_within(dial, split, budget)) for label, dial in rivals(model)]
    found = [(label, result) for label, result in found if result is not None]
    if found:
        label, results["rival"] = max(found, key=lambda pair: pair[1].summary["Recall@20"])
    seed = list(BUDGETS).index(name)
    recalls = paired({key: [recalls_of(result)] for key, result in results.items()}, seed)
    row += recalls["prices"].over(recalls["own"]).shown(2)
    if not found or own.summary["Gini@20"] <= budget:
        return [*row, "none reaches it" if not found else "none is needed", "", "", "", ""], None
    lead = less(recalls["prices"], recalls["rival"]).over(recalls["own"])
    targets.at_least(f"{text[:10]}, {name}: top of the lead's interval", lead.bounds["high"], 0)
    ratio = loss_ratio(*(less(recalls["own"], recalls[key]) for key in ("prices", "rival")))
    kept = recalls["rival"].over(recalls["own"])
    return [*row, label, f"{kept.value:.2f}", *lead.shown(2), f"{ratio.value:.2f}"], ratio


def accuracy(earlier: bool) -> None:
    targets, splits = Targets(), {name: stage_split(name, earlier) for name in BUDGETS}
    columns = ("Gini", "budget", "Recall@20", "prices keep", "95%", "best rival", "it keeps")
    for text in MODELS:
        rows, ratios = zip(*(contest(text, *case, targets) for case in splits.items()), strict=True)
        print_table((text, *columns, "lead", "95%", "loss / rival's"), rows)
        ratios = [ratio for ratio in ratios if ratio is not None]
        draws = pd.concat([ratio.draws for ratio in ratios], axis=1).median(axis=1)
        median = float(np.median([ratio.value for ratio in ratios]))
        low, high = np.quantile(draws, [0.025, 0.975], method="nearest")
        print(
            f"The median ratio of losses is {median:.2f} ({low:.2f} to {high:.2f}).\n", flush=True
        )
        targets.at_most(f"{text[:10]}: median loss / the best rival's", median, 0.5)
    targets.finish()


def speed() -> None:
    from benchmarks.peers import THREADS, timed
    from benchmarks.speed import call_seconds, make_split

    split, targets = make_split(), Targets()
    small = pda.stage_split(pda.generate_log())  # so that compiling is not timed
    pda.within_budget(pda.AutoPDA().fit(small.train), small.validation, ["Gini<=0.8", "PL<=0"])
    model = pda.AutoPDA(threads=THREADS).fit(split.train)
    ranking = call_seconds(model.recommend)
    print(f"{split.train}, {THREADS} threads. Ranking all users takes {ranking:.1f} s.")
    for budget in ("Gini<=0.9", "Coverage>=0.9", "PL<=0", "UPD<=0.02"):
        seconds = timed(pda.within_budget, model, split.test, budget)
        targets.at_most(f"{budget} ({seconds:.1f} s) / ranking", seconds / ranking, 10)
    targets.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("accuracy", "speed"))
    parser.add_argument("--earlier", action="store_true", help="leave the last stage unseen")
    arguments = parser.parse_args()
    if arguments.part == "speed":
        speed()
    else:
        accuracy(arguments.earlier)
