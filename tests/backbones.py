"""Backbones as users write them: one gives vectors, and the other scores pairs."""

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
