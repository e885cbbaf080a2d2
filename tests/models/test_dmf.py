import numpy as np
import pytest
import torch

import pda_plugins as pda
from benchmarks.logs import MOVIELENS
from pda_plugins.models.families.neural.towers import TowerTraining, cross_entropy


def test_the_sparse_towers_equal_dense_layers(log):
    training = TowerTraining(log.distinct, pda.DMF(factors=8).options)
    dense = log.to_frame().pivot(index="user", columns="item", values="rating").fillna(0).values / 5
    for tower, rows, vectors in zip(
        training._towers, (dense, dense.T), training.learned().state().values(), strict=True
    ):
        first, final, bias = (w.detach().numpy() for w in (tower.first, tower.final, tower.bias))
        expected = np.maximum(np.maximum(rows @ first, 0) @ final + bias, 0)
        expected /= np.linalg.norm(expected, axis=1, keepdims=True) + 1e-12
        np.testing.assert_allclose(vectors, expected, atol=1e-5)
        assert vectors.shape[1] == 8


def test_the_loss_is_cross_entropy_of_the_floored_cosine():
    users, items = torch.tensor([[1.0, 0], [1, 0]]), torch.tensor([[0.6, 0.8], [0, 1]])
    expected = -(0.8 * np.log(0.6) + 0.2 * np.log(0.4) + np.log(1e-6)) / 2
    assert cross_entropy(users, items, torch.tensor([0.8, 1])).item() == pytest.approx(expected)


def test_sampled_zeros_are_unrated(log):
    users, items = TowerTraining(log.distinct, pda.DMF().options).draw_zeros(log.users)
    assert len(users) == len(log)
    assert not np.isin(users * log.n_items + items, log.pair_keys).any()


def test_dmf_learns_tastes():
    split = pda.random_split(MOVIELENS)

    def recall(model):
        lists = model.fit(split.train, split.validation).recommend(exclude=split.validation)
        return pda.evaluate(lists, split.train, split.test).summary["Recall@20"]

    assert recall(pda.DMF(epochs=3)) > 1.3 * recall(pda.MostPop())


def test_negative_ratings_are_refused(log):
    with pytest.raises(pda.InputError, match="ratings from 0 up"):
        pda.DMF().fit(log.to_frame().assign(rating=-2))
