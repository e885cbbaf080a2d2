from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import pda_plugins as pda
from pda_plugins.data.arrays import Rows
from pda_plugins.engine.device import products, rank_on_device
from pda_plugins.models.contract.validation import usual_request
from pda_plugins.models.families.neural.backbones import LightGCN
from pda_plugins.models.families.neural.sampling import DeviceSampler
from pda_plugins.models.parts.link import Link
from tests.backbones import Pairs, Towers

# The same tests cover CUDA wherever there is a GPU.from pda_plugins.models.parts.link import Link

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def recall(model, split):
    lists = model.recommend(split.test_users)
    return pda.evaluate(lists, split.train, split.test).summary["Recall@20"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("backbone", ["MF", "LightGCN", Towers, Pairs])
def test_every_backbone_learns_most_of_what_the_kernel_does(split, backbone, device):
    options = {"factors": 16, "epochs": 25}
    model = pda.PD(backbone=backbone, device=device, batch_size=512, **options)
    model.fit(split.train, split.validation)
    assert model.details["engine"] == "torch"
    fused = pda.PD(**options).fit(split.train, split.validation)
    floor = recall(pda.MostPop().fit(split.train), split)
    assert recall(model, split) - floor > 0.6 * (recall(fused, split) - floor) > 0.05


@pytest.mark.parametrize("backbone", ["LightGCN", Towers])
def test_backbones_conform(backbone):
    pda.check_model(lambda **options: pda.PDA(backbone=backbone, epochs=3, **options))


def test_the_papers_recipe_sets_its_defaults_and_yields_to_the_user():
    options = pda.PDA(recipe="paper", epochs=7).options
    found = (options.learning_rate, options.batch_size, options.patience, options.epochs)
    assert found == (0.001, 2048, 100, 7)


def test_the_papers_recipe_takes_adams_steps(split):
    """Adam's first step moves each weight that has a gradient by the learning rate."""
    model = pda.PD(recipe="paper", batch_size=10**6)
    model.attach(split.train)
    training = model.start()
    before = training.learned().items.copy()
    assert np.abs(before).max() == pytest.approx((6 / (len(before) + 64)) ** 0.5, rel=0.01)
    training.run_epoch(1)
    moved = np.abs(training.learned().items - before)
    assert np.median(moved) == pytest.approx(0.001, rel=0.01)


def test_lightgcn_and_its_gradient_equal_the_dense_formula(split):
    train = split.train.distinct
    network = LightGCN(train, pda.PDA(n_layers=2).options)
    edges = torch.zeros(train.n_users, train.n_items)
    edges[train.users.astype(int), train.items.astype(int)] = 1
    edges /= (edges.sum(1, keepdim=True) * edges.sum(0)).sqrt()
    dense = (network.users + edges @ network.items + edges @ edges.T @ network.users) / 3
    ours = network.vectors()[0]
    torch.testing.assert_close(ours, dense)
    gradients = (torch.autograd.grad(v.square().sum(), network.items) for v in (ours, dense))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("device", DEVICES)
def test_samples_are_uniform_over_users_their_items_and_the_items_that_they_lack(device):
    rows = {"user": list("aabbbbbcddd"), "item": [0, 4, 0, 1, 2, 3, 4, 2, 1, 2, 3]}
    train = pda.read_interactions(pd.DataFrame(rows)).distinct
    torch.manual_seed(0)
    sampler = DeviceSampler(train, np.arange(len(train)), torch.device(device))
    drawn = pd.DataFrame(torch.stack(sampler.draw(60_000)).T.cpu()).value_counts()
    own = {0: [0, 4], 2: [2], 3: [1, 2, 3]}  # b has every item
    expected = {
        (u, i, j): 20_000 / len(items) / (5 - len(items))
        for u, items in own.items()
        for i in items
        for j in set(range(5)) - set(items)
    }
    assert {key[:3] for key in drawn.index} == set(expected)
    assert all((train.users[row], train.items[row]) == (u, i) for u, i, _, row in drawn.index)
    assert chisquare(drawn, [expected[key[:3]] for key in drawn.index]).pvalue > 0.001


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 99), st.integers(1, 320), st.booleans(), st.booleans())
def test_ranking_on_a_device_gives_the_kernels_lists(log, device, seed, k, weighted, with_ties):
    model, rng = pda.BPRMF(seed=seed), np.random.default_rng(seed)
    model.attach(log)
    users, items = (
        rng.integers(*(-1, 2) if with_ties else (-900, 900), (n, 4)).astype(np.float32) / 512
        for n in (log.n_users, log.n_items)
    )
    model.restore({"user_factors": users, "item_factors": items})
    weights = rng.choice([0.25, 1.0], log.n_items) if weighted else None
    request = usual_request(model, rng.permutation(log.n_users)[:40].astype(np.int32), k)
    more = Rows.group(np.arange(log.n_users), rng.integers(9, size=log.n_users), log.n_users)
    request = replace(
        request, candidates=request.candidates[seed % 7 :], hidden=(log.by_user, more)
    )
    match = products(model.user_factors, model.item_factors, device)
    ours, kernels = (
        rank_on_device(request, match, weights, device),
        model.vectors.top(request, Link(weights)),
    )
    np.testing.assert_allclose(ours.scores, kernels.scores, rtol=1e-12)
    if not weighted:  # where rounding cannot part two equal scores
        np.testing.assert_array_equal(ours.items, kernels.items)
        np.testing.assert_array_equal(ours.cut_in_tie, kernels.cut_in_tie)


def test_a_users_module_and_random_state_are_left_as_they_were(split):
    module = Towers(split.train, pda.PDA().options)
    before, state = module.users.weight.clone(), torch.get_rng_state()
    model = pda.PDA(backbone=module, epochs=2).fit(split.train)
    assert torch.equal(module.users.weight, before) and torch.equal(torch.get_rng_state(), state)
    model.with_forecast("last").save("model.pda")
    loaded = pda.load("model.pda")
    assert loaded.recommend().equals(model.with_forecast("last").recommend())
    with pytest.raises(pda.InputError, match="<Towers> was not stored"):
        loaded.fit(split.train)


def test_mistakes_with_backbones_and_devices_are_named(log, split):
    for options, message in [
        ({"backbone": "LightGNC"}, "Did you mean 'LightGCN'"),
        ({"backbone": 3}, "a torch module"),
        ({"backbone": lambda train, options: None}, "not a torch module"),
        ({"backbone": Towers(log, pda.PDA().options)}, "Size it by the training rows"),
        ({"device": "gpu"}, "device='gpu'"),
        ({"device": "cuda:99"}, "CUDA devices"),
        ({"backbone": "LightGCN", "learning_rate": 1e3}, "diverged in epoch 1"),
    ]:
        with pytest.raises(pda.InputError, match=message):
            pda.PDA(**options).fit(split.train)
    with pytest.raises(pda.InputError, match="no vectors"):
        pda.PDA(backbone=Pairs, epochs=1).fit(split.train).save("model.pda")
