"""Fitting the weights: a multinomial regression of what users chose on the candidates' traits."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from pda_plugins.data.arrays import Array
from pda_plugins.engine.threads import Starmap, one_blas_thread, workers
from pda_plugins.models.parts.learned import weights as layout
from pda_plugins.models.parts.learned.examples import Examples
from pda_plugins.models.parts.learned.weights import KINDS, N_FORECAST_TERMS, NEIGHBOURS, Weights

# How firmly each kind of weight is held to its prior, in users' worth of evidence.
_RIDGE, _CONTEXT_RIDGE, FIXED = 3.0, 200.0, 1e12
_SHARED_TASTE_RIDGE = 200.0  # what all users like belongs in the forecast, which can be steered
_FAINT = 0.3  # of a neighbour's usual likeness
_MAX_STEPS, _SETTLED = 30, 1e-4
_STEP_SIZES = 0.5 ** np.arange(12)
_PARTS = {
    "taste": layout.TASTE,
    "latest items": layout.LATEST,
    "neighbours": NEIGHBOURS,
    "own items": layout.OWN,
    "kind of item": KINDS,
}


class _Design(NamedTuple):
    """Some examples. `terms` is users x candidates x (forecast terms, then pair traits).

    The weights are `flat` here: those of the forecast, and then the rows of the interest's.
    """

    terms: Array
    contexts: Array
    shares: Array
    log_counts: Array

    @classmethod
    def of(cls, examples: Examples, scaled: Weights) -> Self:
        pair_traits = examples.pair_traits.copy()
        pair_traits[..., NEIGHBOURS] = scaled.nearness(pair_traits[..., NEIGHBOURS])
        traits = examples.item_traits
        terms = np.concatenate(
            [scaled.forecast_terms(traits), pair_traits, scaled.kinds(traits)], axis=2
        )
        contexts = scaled.contexts(examples.is_known, examples.user_traits)
        return cls(terms, contexts, examples.shares, examples.log_counts)

    def fit(self, flat: Array) -> tuple[float, Array]:
        """The log-likelihood of these weights, and the probabilities that they give."""
        interest = self.contexts @ flat[N_FORECAST_TERMS:].reshape(self.contexts.shape[1], -1)
        forecast = np.tile(flat[:N_FORECAST_TERMS], (len(interest), 1))
        own = np.hstack([forecast, interest]).astype(np.float32)
        logits = (self.terms @ own[:, :, None])[:, :, 0]
        counted = logits + self.log_counts
        highest = counted.max(axis=1, keepdims=True)
        masses = np.exp(counted - highest)
        totals = masses.sum(axis=1, keepdims=True)
        likelihood = (self.shares * (logits - highest - np.log(totals))).sum(dtype=float)
        return float(likelihood), masses / totals

    def derivatives(self, probabilities: Array) -> tuple[Array, Array]:
        """The slope of the log-likelihood, and minus its curvature."""
        n, split = len(self.terms), N_FORECAST_TERMS
        centred = self.terms - probabilities[:, None] @ self.terms
        slopes = (self.shares[:, None] @ centred)[:, 0]
        slope = np.append(slopes[:, :split].sum(axis=0), self.contexts.T @ slopes[:, split:])

        centred *= np.sqrt(probabilities * self.shares.sum(axis=1, keepdims=True))[:, :, None]
        shared = centred[:, :, :split].reshape(-1, split)
        by_user = centred[:, :, split:].transpose(0, 2, 1) @ centred
        mixed = (self.contexts.T @ by_user[:, :, :split].reshape(n, -1)).reshape(-1, split)
        both = self.contexts[:, :, None] * self.contexts[:, None]
        paired = np.tensordot(both, by_user[:, :, split:], (0, 0)).transpose(0, 2, 1, 3)
        curvature = np.block(
            [[shared.T @ shared, mixed.T], [mixed, paired.reshape(len(mixed), -1)]]
        )
        return slope.astype(float), curvature.astype(float)


def fit_weights(
    parts: list[Examples], prior: Weights, learn_forecast: bool, threads: int | None
) -> tuple[Weights, dict[str, float]]:
    """The weights, and each part's share of the likelihood that would be lost without it."""
    assert prior.forecast is not None
    scaled, start = _scaled(prior, parts), np.append(prior.forecast, prior.interest).astype(float)
    with one_blas_thread(), workers(threads) as run:
        designs = run(_Design.of, [(part, scaled) for part in parts])
        flat = _newton(designs, start, ridge_of(prior, learn_forecast), run)
        reliance = _reliance(designs, flat, run)
    forecast, interest = np.split(flat.astype(np.float32), [N_FORECAST_TERMS])
    interest = interest.reshape(prior.interest.shape)
    return replace(scaled, forecast=forecast, interest=interest), reliance


def _fit(designs: list[_Design], flat: Array, run: Starmap) -> tuple[float, list[Array]]:
    fits = run(_Design.fit, [(design, flat) for design in designs])
    return sum(likelihood for likelihood, _ in fits), [chances for _, chances in fits]


def _newton(designs: list[_Design], start: Array, ridge: Array, run: Starmap) -> Array:
    """Newton's method on the likelihood less the ridge, with steps halved until they gain."""
    flat, n_users = start, sum(design.shares.sum() for design in designs)
    merit, probabilities = _fit(designs, flat, run)
    for _ in range(_MAX_STEPS):
        found = run(_Design.derivatives, list(zip(designs, probabilities, strict=True)))
        slope = sum(slope for slope, _ in found) - ridge * (flat - start)
        step = np.linalg.solve(sum(curvature for _, curvature in found) + np.diag(ridge), slope)
        if slope @ step < _SETTLED * n_users:
            break
        for size in _STEP_SIZES:
            tried = flat + size * step
            likelihood, probabilities = _fit(designs, tried, run)
            tried_merit = likelihood - ridge @ (tried - start) ** 2 / 2
            if tried_merit > merit:
                flat, merit = tried, tried_merit
                break
        else:
            break
    return flat


def _reliance(designs: list[_Design], flat: Array, run: Starmap) -> dict[str, float]:
    """Largest first."""
    places = np.arange(N_FORECAST_TERMS, len(flat)).reshape(-1, layout.N_PAIR_TRAITS)
    parts = {name: places[:, traits] for name, traits in _PARTS.items()}
    whole, losses = _fit(designs, flat, run)[0], {}
    for name, own in (parts | {"forecast": np.arange(N_FORECAST_TERMS)}).items():
        without = flat.copy()
        without[own] = 0
        losses[name] = whole - _fit(designs, without, run)[0]
    useful = sorted((n for n in losses if losses[n] > 0), key=losses.__getitem__, reverse=True)
    total = sum(losses[name] for name in useful)
    return {name: round(losses[name] / total, 3) for name in useful}


def _scaled(prior: Weights, parts: list[Examples]) -> Weights:
    """With the ranges of the traits of the users in these examples, and of what they chose."""
    users = np.concatenate([part.user_traits[part.is_known] for part in parts])
    items = np.concatenate([part.item_traits[part.shares > 0] for part in parts])
    likeness = np.concatenate([part.pair_traits[part.shares > 0] for part in parts])[:, NEIGHBOURS]
    n_near = np.count_nonzero(likeness[:, 0])
    return replace(
        prior,
        item_range=_range(items),
        user_range=_range(users) if len(users) else prior.user_range,
        faint_likeness=_FAINT * likeness.sum(axis=0) / n_near if n_near else prior.faint_likeness,
    )


def _range(traits: Array) -> Array:
    mean = traits.mean(axis=0, dtype=float)
    return np.array([traits.min(axis=0), mean, traits.max(axis=0)], np.float32)


def ridge_of(prior: Weights, learn_forecast: bool) -> Array:
    interest = np.full(prior.interest.shape, _CONTEXT_RIDGE)
    interest[0] = _RIDGE
    if not learn_forecast:
        return np.append(np.full(N_FORECAST_TERMS, FIXED), interest)
    interest[0, KINDS] = _SHARED_TASTE_RIDGE
    return np.append(np.full(N_FORECAST_TERMS, _RIDGE), interest)
