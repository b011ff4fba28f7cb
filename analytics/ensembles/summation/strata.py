"""Trees for a large layer whose covariates are all `same` or `linked`.

A *stratum* is the pairs for which just some of the `same` terms hold, and no other term. They share
their covariates, so a model without any gives their odds. A forest can cover the pairs for which at
least those terms hold. The few pairs that another layer links are listed.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from interplex.analytics.ensembles.model.design import MANY_ROLES, Design
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.model.pair_lists import PairList
from interplex.analytics.ensembles.summation.list_sums import ListSum, Totals
from interplex.analytics.ensembles.summation.tree import has_plain_geometry
from interplex.analytics.ensembles.summation.tree_sums import TreeSum

# Each `same` triples the trees of a sum. For three, visiting every pair is seldom slower.
_MOST_SAME = 2


def suits_strata(design: Design) -> bool:
    covariates = design.covariates
    if covariates is None or covariates.table is not None or design.reciprocal:
        return False
    functions = covariates.functions
    few = set(functions) <= {"same", "linked"} and functions.count("same") <= _MOST_SAME
    return few and has_plain_geometry(design) and design.role_count > MANY_ROLES


@dataclass(frozen=True, eq=False)
class Strata:
    """Of a design that `suits_strata`. A stratum's number has a bit for each term that holds."""

    design: Design

    def __iter__(self) -> Iterator[int]:
        choices = ((0, 1 << term) for term in self._labels)
        return map(sum, product(*choices))

    @cached_property
    def plain(self) -> Design:
        none = np.empty(0)
        return replace(self.design, covariates=None, covariate_centres=none, covariate_spreads=none)

    @cached_property
    def linked(self) -> PairList:
        """The pairs in no stratum."""
        count = self.design.role_count
        keys = [first * count + second for first, second in self.design.linked_pairs.values()]
        first, second = np.divmod(np.unique(np.concatenate([np.empty(0, int), *keys])), count)
        return self.design.pairs(first, second)

    def of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The number that each pair's terms make."""
        return _numbers(self.design.pairs(first, second).covariates > self._halfway)

    def covariates(self, stratum: int | np.ndarray) -> np.ndarray:
        design = self.design
        holds = np.asarray(stratum)[..., None] >> np.arange(len(design.covariate_centres)) & 1
        return (holds - design.covariate_centres) / design.covariate_spreads

    def multipliers(self, multipliers: np.ndarray, stratum: int) -> np.ndarray:
        """Those of the plain design that give a stratum's odds."""
        terms, plain = self.design.terms, np.delete(multipliers, self.design.terms, axis=1)
        plain[:, self.plain.blocks] += multipliers[:, terms] @ self.covariates(stratum)[:, None]
        return plain

    def groups(self, stratum: int, within: np.ndarray | None = None) -> np.ndarray | None:
        """Labels that are equal where at least a stratum's terms hold, and `within` is equal."""
        labels = [own for term, own in self._labels.items() if stratum >> term & 1]
        if not labels:
            return within
        labels += [] if within is None else [within]
        return np.unique(np.column_stack(labels), axis=0, return_inverse=True)[1].ravel()

    def unlinked(self, pairs: PairList) -> PairList:
        """Pairs as they would be if no other layer linked them."""
        strata = _numbers(pairs.covariates > self._halfway) & max(self)
        return pairs._replace(covariates=self.covariates(strata))

    @cached_property
    def _halfway(self) -> np.ndarray:
        # Where two directions are averaged, a term that holds may be only a half.
        return (0.25 - self.design.covariate_centres) / self.design.covariate_spreads

    @cached_property
    def _labels(self) -> dict[int, np.ndarray]:
        """For each `same` that holds for any pair. Rounding would move another's multiplier."""
        covariates, nodes = self.design.covariates, self.design.nodes
        assert covariates is not None
        labels = {
            term: covariates.data[formula.bare][nodes]
            for term, formula in enumerate(covariates.formulas)
            if formula.bare and formula.bare.function == "same"
        }
        count = len(np.unique(nodes))
        return {term: own for term, own in labels.items() if len(np.unique(own)) < count}


def _numbers(holds: np.ndarray) -> np.ndarray:
    return holds @ (1 << np.arange(holds.shape[1]))


class StrataSum:
    """Sums each stratum by inclusion and exclusion, and then puts the linked pairs right."""

    def __init__(
        self,
        design: Design,
        family: Binary,
        multipliers: np.ndarray,
        within: np.ndarray | None,
        tree_sum: Callable[[Design, np.ndarray, np.ndarray | None], TreeSum],
    ) -> None:
        self.design, self.family, strata = design, family, Strata(design)
        self._strata = strata
        #: Each tree, with its sign and the stratum whose odds it gives to its pairs.
        self._parts = [
            (
                (-1) ** (covered ^ stratum).bit_count(),
                stratum,
                tree_sum(
                    strata.plain,
                    strata.multipliers(multipliers, stratum),
                    strata.groups(covered, within),
                ),
            )
            for covered, stratum in product(strata, strata)
            if covered & stratum == stratum
        ]
        linked = strata.linked
        if within is not None:
            linked = linked.take(within[linked.first] == within[linked.second])
        self._right, self._wrong = ListSum(family, linked), ListSum(family, strata.unlinked(linked))

    def __call__(self, multipliers: np.ndarray, with_log: bool = False) -> Totals:
        right, wrong = self._right(multipliers, with_log), self._wrong(multipliers, with_log)
        expected, logs = right.expected - wrong.expected, right.logs - wrong.logs
        strata, start = self._strata, self.design.terms.start
        for sign, stratum, tree in self._parts:
            part = tree(strata.multipliers(multipliers, stratum), with_log)
            totals = part.expected[:, strata.plain.blocks].sum(axis=1, keepdims=True)
            before, after = np.split(part.expected, [start], axis=1)
            expected += sign * np.hstack([before, totals * strata.covariates(stratum), after])
            logs += sign * part.logs
        return Totals(expected, logs)

    def rough(self, fixed_at: np.ndarray | None = None) -> "StrataSum":
        """As `TreeSum.rough`."""
        rough, own = copy(self), self._strata.multipliers
        rough._parts = [
            (sign, stratum, tree.rough(None if fixed_at is None else own(fixed_at, stratum)))
            for sign, stratum, tree in self._parts
        ]
        return rough
