"""Backbones as users write them: some give vectors, and one scores pairs."""

import torch
from torch import nn


class Pairs(nn.Module):
    def __init__(self, train, options):
        super().__init__()
        self.users = nn.Embedding(train.n_users, options.factors)
        self.items = nn.Embedding(train.n_items, options.factors)
        self.dropout = nn.Dropout(0.1)
        for table in (self.users, self.items):
            nn.init.normal_(table.weight, std=0.01)

    def forward(self, users, items):
        return self.dropout(self.users(users) * self.items(items)).sum(dim=1)


class Towers(Pairs):
    def vectors(self):
        return self.users.weight.tanh(), self.items.weight.tanh()


class Graph(Pairs):
    """Holds a CSR tensor, which torch cannot deep-copy."""

    def __init__(self, train, options):
        super().__init__(train, options)
        matrix = torch.zeros(train.n_users, train.n_items)
        matrix[train.users.tolist(), train.items.tolist()] = 0.1
        self.matrix = matrix.to_sparse_csr()

    def vectors(self):
        return self.users.weight + self.matrix @ self.items.weight, self.items.weight
