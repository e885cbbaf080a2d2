import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from pda_plugins.data.arrays import Rows
from pda_plugins.engine.pairwise import step_kernel
from pda_plugins.engine.sampling import SAMPLE, Sampler
from pda_plugins.engine.threads import workers
from pda_plugins.models.families.neural.loss import l2_penalty, pairwise_loss


@pytest.mark.parametrize("deconfound", [True, False])
@pytest.mark.parametrize("factors", [5, 64])
def test_the_kernel_takes_an_adagrad_step_on_autograds_gradients(deconfound, factors):
    n, rate, l2 = 53, 0.3, 0.05  # no two samples share a row, so their order does not matter
    rng = np.random.default_rng(factors)
    users, items = (
        rng.normal(0, 1.5 / factors**0.25, (m, factors)).astype("f4") for m in (n, 2 * n)
    )
    weights = rng.random((2, n), "f4") * (rng.random((2, n)) > 0.2)
    samples = np.zeros(n, SAMPLE)
    samples["user"], samples["positive"], samples["negative"] = range(n), range(n), range(n, 2 * n)
    samples["positive_weight"], samples["negative_weight"] = weights

    p, q = (torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in (users, items))
    dots = (p * q[:n]).sum(1), (p * q[n:]).sum(1)
    loss = pairwise_loss(*dots, tuple(torch.tensor(weights)) if deconfound else None)
    (n * (loss + l2 * l2_penalty(p, q[:n], q[n:]))).backward()

    squares = np.full(n, 0.1, "f4"), np.full(2 * n, 0.1, "f4")
    state = (users, squares[0], items, squares[1], deconfound, np.float32(rate), np.float32(l2))
    assert step_kernel(factors)(samples, *state) == pytest.approx(n * loss.item(), rel=1e-4)
    for before, after, summed in ((p, users, squares[0]), (q, items, squares[1])):
        gradient = before.grad.numpy()
        np.testing.assert_allclose(summed, 0.1 + (gradient**2).mean(1), rtol=1e-4)
        taken = (before.detach().numpy() - after) * np.sqrt(summed)[:, None] / rate
        np.testing.assert_allclose(taken, gradient, atol=2e-5, rtol=1e-4)


def test_the_torch_loss_is_the_papers_formula():
    weights = (torch.tensor([0.5]), torch.tensor([0.8]))
    loss = pairwise_loss(torch.tensor([2.0]), torch.tensor([-1.0]), weights)
    assert loss.item() == pytest.approx(np.log1p(np.exp(-(3 * 0.5 - np.exp(-1) * 0.8))))


def draw(sampler, epochs):
    """All samples of some epochs, with users and items as codes."""
    found = []
    with workers(1) as run:
        for epoch in range(epochs):
            rng = np.random.default_rng(epoch)
            order = rng.permutation(sampler.n_items)
            for sweep in sampler.draw(rng, order, run):
                samples = np.concatenate([cell for row in sweep.cells for cell in row])
                samples["user"] = sweep.users[samples["user"]]
                for side in ("positive", "negative"):
                    samples[side] = order[samples[side]]
                found.append(samples)
    return np.concatenate(found)


@pytest.fixture(scope="module")
def sampler():
    """Three users with 1, 10 and 50 of 64 items, and one with none, in 4 blocks."""
    items = np.concatenate([[5], np.arange(10), np.arange(14, 64)]).astype(np.int32)
    weights = np.arange(128, dtype="f4").reshape(2, 64)
    sampler = Sampler(Rows(np.array([0, 1, 11, 61, 61]), items), (items % 2).astype("u2"), weights)
    sampler.n_blocks = 4
    return sampler


def test_users_positives_and_negatives_are_uniform(sampler):
    samples = draw(sampler, 4000)
    assert chisquare(np.bincount(samples["user"])).pvalue > 0.01
    assert samples["user"].max() == 2
    for user in range(3):
        owned = np.zeros(64, bool)
        owned[sampler.rows.items[slice(*sampler.rows.starts[user : user + 2])]] = True
        own = samples[samples["user"] == user]
        positives, negatives = (np.bincount(own[s], minlength=64) for s in ("positive", "negative"))
        assert not positives[~owned].any()
        assert not negatives[owned].any()
        # An epoch's draws share one deal of the items, so chi-square would not apply.
        for counts in (positives[owned], negatives[~owned]):
            np.testing.assert_allclose(counts, counts.mean(), rtol=0.2)


def test_a_negative_is_uniform_given_its_positive():
    """One sample an epoch, so that the draws are independent and a chi-square test applies."""
    sampler = Sampler(
        Rows(np.array([0, 1]), np.array([5], "i4")), np.zeros(1, "u2"), np.ones((1, 30), "f4")
    )
    sampler.n_blocks = 4
    counts = np.bincount(draw(sampler, 6000)["negative"], minlength=30)
    assert counts[5] == 0
    assert chisquare(np.delete(counts, 5)).pvalue > 0.01


def test_both_items_take_their_weight_from_the_positives_stage(sampler):
    samples = draw(sampler, 5)
    assert len(samples) > 5 * 59
    for side in ("positive", "negative"):
        assert (samples[f"{side}_weight"] == 64 * (samples["positive"] % 2) + samples[side]).all()
