"""The definition of the loss, for any backbone and device. Needs the `torch` extra."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def pairwise_loss(
    positive: Tensor, negative: Tensor, weights: tuple[Tensor, Tensor] | None = None
) -> Tensor:
    """The mean of -log sigmoid(s_positive - s_negative), given the two items' matching scores.

    With the items' `weights` (popularity ** gamma), s = ELU'(match) * weight: equations 4 to 6 of
    Zhang et al. (2021). Without, s is the match itself, which is BPR.
    """
    if weights is not None:
        positive = (functional.elu(positive) + 1) * weights[0]
        negative = (functional.elu(negative) + 1) * weights[1]
    return -functional.logsigmoid(positive - negative).mean()


def vector_loss(
    vectors: Sequence[Tensor], weights: tuple[Tensor, Tensor] | None, l2: float
) -> Tensor:
    """The whole loss, from the users', the positives' and the negatives' vectors."""
    user, positive, negative = vectors
    loss = pairwise_loss((user * positive).sum(-1), (user * negative).sum(-1), weights)
    return loss + l2 * l2_penalty(*vectors)


def l2_penalty(*vectors: Tensor) -> Tensor:
    """Half the batch's squared norms over the batch size."""
    return torch.stack([v.square().sum() for v in vectors]).sum() / (2 * len(vectors[0]))


def log_match(match: Tensor) -> Tensor:
    """log ELU'(match). It ranks as ELU' does, and cannot underflow in single precision."""
    return match.clamp(min=0).log1p_().add_(match.clamp(max=0))
