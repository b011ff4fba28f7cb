import numpy as np
import pytest

from interplex.core.lists import heaviest_first, sort_keys, sorted_rows


@pytest.mark.parametrize(("count", "distinct"), [(0, 1), (1, 1), (500, 1), (500, 7), (500, 900)])
def test_orders_are_those_of_stable_sorts(count, distinct):
    random = np.random.default_rng(count)
    values, keys = random.integers(distinct, size=count), random.permutation(count)
    assert np.array_equal(heaviest_first(values / 3 - 1, keys), np.lexsort((keys, -values)))
    for wide in values, values << 53:
        in_order, order = sort_keys(wide)
        assert np.array_equal(order, np.argsort(wide, kind="stable"))
        assert np.array_equal(in_order, wide[order])


def test_rows_are_sorted_also_where_only_their_last_bits_differ():
    random = np.random.default_rng(0)
    awkward = [0.0, -0.0, 5e-324, -5e-324, np.nan, -np.nan, 1.7e308, -1.7e308, 1.0, 1.0]
    values = np.array(
        [
            random.normal(size=500),
            1 + random.integers(300, size=500) * 2.0**-52,
            -1e9 - random.random(500) * 1e-5,
            random.choice(awkward, 500),
        ]
    )
    order, ordered = sorted_rows(values)
    np.testing.assert_array_equal(ordered, np.sort(values, axis=1))
    np.testing.assert_array_equal(values.take(order), ordered)
    assert (np.sort(order, axis=1).ravel() == np.arange(values.size)).all()
