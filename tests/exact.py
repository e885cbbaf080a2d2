"""The most expected hits that any lists can have under a budget, by integer programming."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.special import rel_entr, xlogy


class Program:
    """Has a variable for each user and item, which is 1 if the item is listed."""

    def __init__(self, chances, k):
        self.chances, self.k = chances, k
        self.n_users, self.n_items = chances.shape
        self.listed = np.arange(chances.size).reshape(chances.shape)
        self.tops, self.rows = [1] * chances.size, []
        for own in self.listed:
            self.require([(own, 1)], k, k)

    def variables(self, n, top=1):
        self.tops += [top] * n
        return np.arange(len(self.tops) - n, len(self.tops))

    def require(self, terms, least=-np.inf, most=np.inf):
        columns = np.concatenate([np.ravel(variables) for variables, _ in terms])
        factors = np.concatenate([np.broadcast_to(f, np.shape(v)).ravel() for v, f in terms])
        self.rows.append((columns, factors, least, most))

    def convex(self, counted, values):
        """Terms for `values[the number of listed among counted] - values[0]`."""
        steps = self.variables(len(values) - 1)
        self.require([(counted, 1), (steps, -1)], 0, 0)
        return steps, np.diff(values)

    def best(self):
        columns, factors, least, most = zip(*self.rows, strict=True)
        rows = np.repeat(np.arange(len(columns)), list(map(len, columns)))
        matrix = sparse.csr_array((np.concatenate(factors), (rows, np.concatenate(columns))))
        gains = np.zeros(len(self.tops))
        gains[: self.chances.size] = self.chances.ravel()
        solved = milp(
            -gains,
            constraints=LinearConstraint(matrix, least, most),
            integrality=np.arange(len(gains)) < self.chances.size,
            bounds=Bounds(0, self.tops),
            options={"mip_rel_gap": 0.003},
        )
        return -solved.mip_dual_bound  # which no lists can exceed


def most_hits(chances, k, owned, groups, budget, floor=0, cap=np.inf):
    """`owned` is a users x items table of the training pairs, and `budget` maps names to bounds."""
    program = Program(chances, k)
    listed, (n_users, n_items) = program.listed, chances.shape
    popularity, places = owned.mean(axis=0), n_users * k
    for item in range(n_items):
        program.require([(listed[:, item], 1)], floor, cap)
    if "ARP" in budget:
        program.require([(listed, popularity / places)], most=budget["ARP"])
    if "PL" in budget:
        own = (owned @ popularity / owned.sum(axis=1))[:, None]
        program.require([(listed, popularity / own / places)], most=1 + budget["PL"] / 100)
    if "APLT" in budget:
        program.require([(listed, (groups == "tail") / places)], least=budget["APLT"])
    if "Coverage" in budget:
        shown = program.variables(n_items)
        for item in range(n_items):
            program.require([(listed[:, item], 1), (shown[item], -1)], least=0)
        program.require([(shown, 1 / n_items)], least=budget["Coverage"])
    if "Entropy" in budget:
        shares = np.arange(n_users + 1) / places
        terms = [program.convex(column, xlogy(shares, shares)) for column in listed.T]
        program.require(terms, most=-budget["Entropy"])
    if "Gini" in budget:
        exposure = program.variables(n_items, n_users)
        for item in range(n_items):
            program.require([(listed[:, item], 1), (exposure[item], -1)], 0, 0)
        pairs = list(zip(*np.triu_indices(n_items, 1), strict=True))
        gaps = program.variables(len(pairs), n_users)
        for gap, pair in zip(gaps, pairs, strict=True):
            for signs in ([1, -1], [-1, 1]):
                program.require([(exposure[list(pair)], signs), (gap, 1)], least=0)
        program.require([(gaps, 1 / (n_items * places))], most=budget["Gini"])
    if "UPD" in budget:
        terms, at_none, shares = [], 0, np.arange(k + 1) / k
        for user, group in np.ndindex(n_users, 3):
            is_member = groups == ("head", "middle", "tail")[group]
            own = owned[user, is_member].sum() / owned[user].sum()
            middle = (own + shares) / 2
            values = (rel_entr(own, middle) + rel_entr(shares, middle)) / 2
            terms.append(program.convex(listed[user, is_member], values))
            at_none += values[0]
        program.require(terms, most=budget["UPD"] * n_users - at_none)
    return program.best()
