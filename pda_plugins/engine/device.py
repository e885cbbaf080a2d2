"""Top-k on the device that trained."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pda_plugins.data.arrays import Array
from pda_plugins.engine.topk import Ranking, Request, rank_scores

Match = Callable[[Array, Array], Tensor]  # from users' and items' codes to a block
_BLOCK_SCORES = 1 << 25


def products(user_vectors: Array, item_vectors: Array, device: str) -> Match:
    table = torch.tensor(item_vectors, device=device)

    def match(users: Array, items: Array) -> Tensor:
        columns = table[torch.tensor(items, dtype=torch.int64, device=device)]
        return torch.tensor(user_vectors[users], device=device) @ columns.T

    return match


def rank_on_device(request: Request, match: Match, weights: Array | None, device: str) -> Ranking:
    """Rank by the match, or by `ELU'(match) * weight`.

    Only each user's best scores leave the device. Users with a tie among them go through the
    heaps, so that the tie rule is the same everywhere.
    """
    candidates, ranking = request.candidates, request.blank_ranking()
    k = ranking.items.shape[1]
    # The extra columns take the hidden items that are no candidates, and fill short lists.
    items = np.append(candidates, [-1, -1])
    columns = np.full(request.n_items, len(candidates))
    columns[candidates] = np.arange(len(candidates))
    scale = None if weights is None else torch.tensor(weights[candidates], device=device)
    size = max(_BLOCK_SCORES // len(items), 1)
    for start in range(0, len(request.users), size):
        users = request.users[start : start + size]
        scores = match(users, candidates)
        if scale is not None:
            scores = scores.double()
            scores = (scores.clamp(max=0).exp() + scores.clamp(min=0)) * scale
        scores = torch.nn.functional.pad(scores, (0, 2), value=-torch.inf)
        for hidden in request.hidden:
            rows, own = hidden.pairs_of(users)
            places = torch.tensor(np.stack([rows, columns[own]]), device=device)
            scores[places[0], places[1]] = -torch.inf
        best, chosen = (part.cpu().numpy() for part in scores.topk(k + 1))
        listed = best > -np.inf
        block = slice(start, start + size)
        ranking.items[block] = np.where(listed, items[chosen], -1)[:, :k]
        ranking.scores[block], ranking.cut_in_tie[block] = best[:, :k], False
        tied = np.flatnonzero(((best[:, 1:] == best[:, :-1]) & listed[:, 1:]).any(axis=1))
        if len(tied):
            exact = scores[torch.tensor(tied, device=device), :-2].cpu().numpy()
            for whole, part in zip(ranking, _break_ties(request, users[tied], exact), strict=True):
                whole[start + tied] = part
    return ranking


def _break_ties(request: Request, users: Array, scores: Array) -> Ranking:
    order = np.argsort(users)
    return rank_scores(
        replace(request, users=users),
        lambda asked: scores[order[np.searchsorted(users, asked, sorter=order)]],
    )
