import numpy as np
import pytest

from interplex.core.lists import heaviest_first, sort_keys


@pytest.mark.parametrize(("count", "distinct"), [(0, 1), (1, 1), (500, 1), (500, 7), (500, 900)])
def test_orders_are_those_of_stable_sorts(count, distinct):
    random = np.random.default_rng(count)
    values, keys = random.integers(distinct, size=count), random.permutation(count)
    assert np.array_equal(heaviest_first(values / 3 - 1, keys), np.lexsort((keys, -values)))
    for wide in values, values << 53:
        in_order, order = sort_keys(wide)
        assert np.array_equal(order, np.argsort(wide, kind="stable"))
        assert np.array_equal(in_order, wide[order])
