"""The backbones that come with the package."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy.sparse import block_array, csr_array
from torch import Tensor, nn

from pda_plugins.data.interactions import Interactions

_INITIAL_SPREAD = 0.01


class MF(nn.Module):
    """A vector for each user and each item. The paper's recipe starts them by Xavier's rule."""

    def __init__(self, train: Interactions, options: Any) -> None:
        super().__init__()
        self.users = nn.Parameter(torch.empty(train.n_users, options.factors))
        self.items = nn.Parameter(torch.empty(train.n_items, options.factors))
        for table in (self.users, self.items):
            if options.recipe == "paper":
                nn.init.xavier_uniform_(table)
            else:
                nn.init.normal_(table, std=_INITIAL_SPREAD)

    def vectors(self) -> tuple[Tensor, Tensor]:
        return self.users, self.items


class LightGCN(MF):
    """The mean of MF's vectors and of `n_layers` rounds of their neighbours' (He et al. 2020)."""

    graph: Tensor

    def __init__(self, train: Interactions, options: Any) -> None:
        super().__init__(train, options)
        self.n_layers = options.n_layers
        degrees = train.by_user.lengths[train.users] * train.item_counts[train.items]
        weights, shape = (degrees**-0.5).astype(np.float32), (train.n_users, train.n_items)
        edges = csr_array((weights, train.items, train.by_user.starts), shape)
        graph = block_array([[None, edges], [edges.T, None]], format="csr")
        starts, columns, values = map(torch.from_numpy, (graph.indptr, graph.indices, graph.data))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
            tensor = torch.sparse_csr_tensor(starts, columns, values, graph.shape)
        self.register_buffer("graph", tensor, persistent=False)

    def vectors(self) -> tuple[Tensor, Tensor]:
        total = layer = torch.cat([self.users, self.items])
        for _ in range(self.n_layers):
            layer = _SymmetricProduct.apply(self.graph, layer)  # type: ignore[no-untyped-call]
            total = total + layer
        mean = total / (self.n_layers + 1)
        return mean[: len(self.users)], mean[len(self.users) :]


class _SymmetricProduct(torch.autograd.Function):
    """Spares each backward pass the transposing of the graph, which is its own transpose."""

    @staticmethod
    def forward(context: Any, graph: Tensor, vectors: Tensor) -> Tensor:
        context.graph = graph
        return graph @ vectors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.graph @ gradient
