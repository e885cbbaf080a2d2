"""Interest in closed form: the principal components of what users chose beyond popularity.

A row of user u and item i in stage t leaves the residual e_i - shares_t, where e_i marks the item
and shares_t is how all users chose in that stage. With w_u and s_i, which damp long profiles and
popular items, V holds the leading directions of the matrix w_u * (the sum of u's residuals) * s_i.

    taste_u = (the sum of u's residuals) * s @ V
    user_u  = spread * taste_u * strength / |taste_u * strength| ** 0.75
    item_i  = sqrt(s_i) * V_i

Both `taste` and V are sums over rows, so a new row only adds a term to each.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pda_plugins.data.arrays import Array, padded
from pda_plugins.data.growth import Growth
from pda_plugins.data.interactions import Interactions
from pda_plugins.data.timeline import stage_of
from pda_plugins.models.parts.interest import Vectors
from pda_plugins.popularity.stages import Stages

_SPREAD = 0.5  # of the interest in typical items. At this, an exponent near 1 is best on most logs
# In a new fit, a row would move its item, that its other users, and they the item again. One pass
# has no such echo, so an item with many users moves twice as far, and one with this many 1.5 times.
_HALF_ECHO = 20
_SHRINK = 0.75  # the power of its own length that a user's vector is divided by
_ITEMS_AT_ONCE = 1 << 14  # so that a large catalogue is not copied several times


@dataclass(frozen=True, kw_only=True)
class LowRank(Vectors):
    """`masses` has each item's sum of w_u ** 2, from which its s_i follows."""

    tastes: Array
    masses: Array
    strengths: Array  # the eigenvalues
    damping: float
    typical_mass: float
    spread: float = 1.0

    @classmethod
    def learn(
        cls, train: Interactions, stages: Stages, shares: Array, damping: float, options: Any
    ) -> Self:
        """`shares` is stages x items: how a user with no interests of their own would choose."""
        from pda_plugins.engine.residuals import principal_components

        user_weights = np.maximum(train.by_user.lengths, 1) ** (-damping / 2)
        row_weights = user_weights[train.users]
        masses = np.bincount(train.items, row_weights**2, train.n_items)
        typical_mass = float(np.median(masses[masses > 0]))
        scales = (masses / typical_mass + 1) ** -damping
        coordinates, strengths, directions = principal_components(
            train.by_user,
            row_weights,
            stages.of_pairs,
            shares,
            scales,
            options.factors,
            options.seed,
            options.threads,
        )
        tastes = (coordinates / user_weights[:, None]).astype(np.float32)
        items = directions
        items *= np.sqrt(scales).astype(np.float32)[:, None]
        interest = cls(
            tastes,
            items,
            tastes=tastes,
            masses=masses,
            strengths=strengths,
            damping=damping,
            typical_mass=typical_mass,
        )
        users = interest._user_vectors(tastes)
        typical_item = (items.T * (train.item_counts / len(train)).astype(np.float32)) @ items
        spread = _SPREAD / (np.sqrt(np.vdot(users.T @ users / len(users), typical_item)) or 1)
        return replace(interest, users=users * np.float32(spread), spread=float(spread))

    def _user_vectors(self, tastes: Array) -> Array:
        vectors = tastes * (self.strengths / (self.strengths[0] or 1)).astype(np.float32)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-6)
        vectors *= (self.spread / lengths**_SHRINK).astype(np.float32)[:, None]
        return vectors

    def _scales(self, masses: Array) -> Array:
        return ((masses / self.typical_mass + 1) ** -self.damping).astype(np.float32)

    def widened(self, log: Interactions) -> Self:
        wide = super().widened(log)
        return replace(
            wide, tastes=padded(self.tastes, log.n_users), masses=padded(self.masses, log.n_items)
        )

    def after(self, growth: Growth, shares: Array) -> Self:
        """With the new pairs folded in. `shares` is how all users choose in the latest stage."""
        from scipy.sparse import csr_array

        log, new = growth.log, growth.rows.at(growth.is_first)
        wide = self.widened(log)  # whose arrays are copies
        users, owners = np.unique(new.users, return_inverse=True)
        chosen = csr_array(
            (np.ones(len(new), np.float32), (owners, new.items)), (len(users), log.n_items)
        )
        n_chosen, shares = np.bincount(owners).astype(np.float32), shares.astype(np.float32)
        squared_weights = (log.by_user.lengths[users] ** -self.damping).astype(np.float32)

        old_scales = self._scales(wide.masses)
        roots = np.sqrt(old_scales)
        tastes = wide.tastes[users] + chosen.multiply(roots).tocsr() @ wide.items
        tastes -= np.outer(n_chosen, (shares * roots) @ wide.items)
        wide.tastes[users], wide.users[users] = tastes, self._user_vectors(tastes)

        # V_i = s_i * (the sum over users of w_u ** 2 * taste_u * u's residual for i) / strength.
        pulls = tastes * squared_weights[:, None]
        pulls /= np.maximum(self.strengths, 1e-3 * self.strengths[0] + 1e-12)
        masses = wide.masses + chosen.T @ squared_weights
        scales = self._scales(masses)
        echo = (1 + log.item_counts / (log.item_counts + _HALF_ECHO)).astype(np.float32)
        kept, gained = (scales / old_scales) ** 1.5, echo * scales**1.5
        by_item, crowd = chosen.T.tocsr(), n_chosen @ pulls
        for start in range(0, log.n_items, _ITEMS_AT_ONCE):
            part = slice(start, start + _ITEMS_AT_ONCE)
            added = by_item[part] @ pulls - np.outer(shares[part], crowd)
            wide.items[part] = wide.items[part] * kept[part, None] + added * gained[part, None]
        return replace(wide, masses=masses)

    def of_visitors(self, visitors: Interactions, stages: Stages) -> Self:
        """With the visitors as its users."""
        from scipy.sparse import csr_array

        pairs, own = visitors.distinct, visitors.by_user
        items, columns = np.unique(own.items, return_inverse=True)
        directions = self.items[items] * np.sqrt(self._scales(self.masses[items]))[:, None]
        crowds = self._crowds(stages)
        if pairs.timestamps is None:
            # Without times, an item counts as chosen when it usually was.
            counts = stages.counts[:, items]
            usual = (counts / np.maximum(counts.sum(axis=0), 1)).T @ crowds
            residuals = (directions - usual)[columns]
        else:
            residuals = directions[columns] - crowds[stage_of(pairs.timestamps, stages.edges)]
        rows = csr_array(
            (np.ones(len(pairs)), np.arange(len(pairs)), own.starts), (visitors.n_users, len(pairs))
        )
        tastes = (rows @ residuals).astype(np.float32)
        return replace(self, users=self._user_vectors(tastes), tastes=tastes)

    def _crowds(self, stages: Stages) -> Array:
        """Stages x factors: shares_t * s @ V. Kept, as every visitor needs it."""
        if "crowds" not in vars(self):
            scaled = stages.shares * np.sqrt(self._scales(self.masses))
            vars(self)["crowds"] = scaled @ self.items
        return vars(self)["crowds"]

    def state(self) -> dict[str, Any]:
        names = ("tastes", "masses", "strengths", "damping", "typical_mass", "spread")
        return super().state() | {f"interest.{name}": getattr(self, name) for name in names}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Vectors:
        """Takes its part out of `state`. A file of format 1 has only the vectors."""
        vectors = state.pop("user_factors"), state.pop("item_factors")
        names = [name for name in state if name.startswith("interest.")]
        own = {name.removeprefix("interest."): state.pop(name) for name in names}
        return cls(*vectors, **own) if own else Vectors(*vectors)
