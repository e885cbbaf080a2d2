"""Deep copies of torch modules that hold a sparse matrix."""

from typing import Any

import torch
from torch import Tensor, nn


def sparse_copies(network: nn.Module) -> dict[int, Any]:
    """A memo for `copy.deepcopy`, which cannot itself copy a CSR tensor, such as a graph."""
    attributes = [value for module in network.modules() for value in vars(module).values()]
    return {
        id(value): value.clone()
        for value in [*network.buffers(), *attributes]
        if isinstance(value, Tensor) and value.layout != torch.strided
    }
