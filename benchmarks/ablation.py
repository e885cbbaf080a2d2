"""What each part of AutoPDA is worth, on cut-offs that leave the last stage unseen."""

import numpy as np

import pda_plugins as pda
from benchmarks.logs import REFERENCE, timestamped
from pda_plugins.data.arrays import Array
from pda_plugins.data.timeline import cut_stages
from pda_plugins.models.parts.interest import Vectors
from pda_plugins.popularity.stages import Stages
from pda_plugins.report.terminal import print_table

HELD_OUT_STAGES = (6, 7, 8, 9)


class Confounded(pda.AutoPDA):
    def expected_shares(self, stages: Stages) -> Array:
        return np.zeros(stages.counts.shape)


class GloballyDeconfounded(pda.AutoPDA):
    def expected_shares(self, stages: Stages) -> Array:
        return np.tile(self.train.item_counts / len(self.train), (len(stages), 1))


class Undamped(pda.AutoPDA):
    damping = 0


class Impersonal(pda.AutoPDA):
    def learn_interest(self) -> Vectors:
        sizes = (self.train.n_users, self.train.n_items)
        return Vectors(*(np.zeros((size, 1), np.float32) for size in sizes))


VARIANTS = {
    "AutoPDA": pda.AutoPDA(),
    "No deconfounding": Confounded(),
    "Deconfounding by whole-history popularity": GloballyDeconfounded(),
    "Long profiles and popular items not damped": Undamped(),
    "No interest: the forecast alone": Impersonal(),
    "No forecast: interest alone": pda.AutoPDA(forecast="last", inference_gamma=0),
    "The paper's linear forecast": pda.AutoPDA(forecast="linear"),
    "Decayed counts only": pda.AutoPDA(forecast="decay"),
    "Nothing chosen": pda.AutoPDA(forecast="learned", inference_gamma=1),
}
UNVALIDATED = {
    "No validation rows": pda.AutoPDA(),
    "No validation rows, decayed counts": pda.AutoPDA(forecast="decay"),
}


def recall(model: pda.Recommender, split: pda.Split) -> float:
    lists = model.recommend(split.test_users)
    return pda.evaluate(lists, split.train, split.test, metrics="Recall").summary["Recall@20"]


def earlier_splits(name: str) -> list[pda.Split]:
    dataset = timestamped(name)
    edges = cut_stages(dataset.log.distinct.timestamps, 10)
    return [
        pda.stage_split(pda.date_range(dataset.log, end=edges[n]), n, dataset.settings["min_count"])
        for n in HELD_OUT_STAGES
    ]


if __name__ == "__main__":
    rows = {label: [label] for label in VARIANTS | UNVALIDATED}
    for splits in map(earlier_splits, REFERENCE):
        for label, model in (VARIANTS | UNVALIDATED).items():
            given = label in VARIANTS
            recalls = [
                recall(model.fit(s.train, s.validation if given else None), s) for s in splits
            ]
            rows[label].append(f"{np.mean(recalls):.3f}")
    print_table(("Test Recall@20", *REFERENCE), rows.values())
