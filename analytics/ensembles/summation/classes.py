"""Without a space, roles with equal targets share their parameters, and are solved for once."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.summation.pair_sums import ListSum
from interplex.analytics.kernels.jit import kernel

_MOST_CLASS_PAIRS = 2_000_000


@dataclass(frozen=True, eq=False)
class Classes:
    """Roles that no constraint tells apart, and that so share their parameters."""

    of_role: np.ndarray
    #: One role of each class, in rising order, and the number of roles in it.
    leaders: np.ndarray
    sizes: np.ndarray

    def pair_sum(self, design: Design, small: Design, family: Binary) -> ListSum | None:
        if len(self.leaders) == design.role_count:
            return None
        if small.split is None:
            first, second = np.triu_indices(small.role_count)
            counts = self.sizes[first] * self.sizes[second] * 1.0
            counts[first == second] = self.sizes * (self.sizes - 1) / 2
        else:
            grid = np.outer(*np.split(self.sizes * 1.0, [small.split]))
            as_source, as_target = (self.of_role[twins] for twins in design.twins)
            grid[as_source, as_target - small.split] -= self.sizes[as_source]
            first, second = np.indices(grid.shape).reshape(2, -1)
            second, counts = second + small.split, grid.ravel()
        some = counts > 0
        return ListSum(family, small.pairs(first[some], second[some]), counts[some])


def find_classes(design: Design, target: np.ndarray) -> Classes:
    if design.space is not None or design.covariates is not None or not design.role_count:
        return _apart(design)
    traits = [*target[:, : design.role_count], *([] if design.labels is None else [design.labels])]
    # Degrees that were counted are their own codes, and need no hashing.
    codes = traits[0].astype(np.int64)
    if not np.array_equal(codes, traits[0]):
        codes = pd.factorize(traits[0])[0]
    codes = reduce(_refined, traits[1:], codes)
    if design.split is not None:
        # A node's two roles cannot be linked, so each depends on the other's class too.
        partner = np.full(design.role_count, -1)
        sources, targets = design.twins
        partner[sources], partner[targets] = codes[targets], codes[sources]
        codes = _refined(codes, 2 * partner + design.sides)
    classes = Classes(*_in_order_of_appearance(codes))
    few = len(classes.sizes) ** 2 <= _MOST_CLASS_PAIRS * (2 if design.split is None else 4)
    return classes if few else _apart(design)


def _apart(design: Design) -> Classes:
    each = np.arange(design.role_count)
    return Classes(each, each, np.ones(design.role_count))


@kernel
def _in_order_of_appearance(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Renumber some small codes in place. Also give each one's first place, and its count."""
    numbers = np.full(codes.max() + 1, -1)
    leaders, sizes, count = np.empty_like(numbers), np.zeros_like(numbers), 0
    for role, code in enumerate(codes):
        if numbers[code] < 0:
            numbers[code], leaders[count], count = count, role, count + 1
        codes[role] = numbers[code]
        sizes[codes[role]] += 1
    return codes, leaders[:count], sizes[:count]


def _refined(classes: np.ndarray, trait: np.ndarray) -> np.ndarray:
    """Split classes by one more trait."""
    codes, values = pd.factorize(trait)
    return pd.factorize(classes * len(values) + codes)[0]
