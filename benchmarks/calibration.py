"""Whether AutoPDA's probabilities come true, in a replay that leaves the last tenth unseen."""

import numpy as np
import pandas as pd

import pda_plugins as pda
from benchmarks.ablation import earlier_replay
from benchmarks.logs import log_names
from pda_plugins.data.overlap import pair_places
from pda_plugins.data.replay import Replay
from pda_plugins.report.terminal import print_table

EDGES, K = (0.002, 0.02), 200


def by_band(split: Replay) -> pd.DataFrame:
    """For the top K of known users: the summed `score`, and the `share` of choices that came."""
    model, served = pda.AutoPDA().fit(split.train), []
    for step in split.steps:
        known = model.log
        ahead = step.take(~pair_places(known, step)[1]).distinct.to_frame()
        ahead = ahead[ahead.user.isin(known.user_ids) & ahead.item.isin(known.item_ids)]
        ahead = ahead.assign(share=1 / ahead.groupby("user").item.transform("size"))
        served.append(model.recommend(ahead.user.unique(), K).merge(ahead, how="left"))
        model = model.update(step)
    lists = pd.concat(served)
    return lists.groupby(np.digitize(lists.score, EDGES))[["score", "share"]].sum()


def main() -> None:
    rows = []
    for name in log_names("replay.yaml"):
        bands = by_band(earlier_replay(name)).reindex(range(len(EDGES) + 1))
        rows.append((name, *(f"{b.share:.0f} / {b.score:.0f}" for b in bands.itertuples())))
    print_table(("Came / foretold, for scores", "below .002", "to .02", "above"), rows)


if __name__ == "__main__":
    main()
