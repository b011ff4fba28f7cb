import numpy as np
import pandas as pd
import pytest

import interplex as ip


def test_gaps_and_order(cases):
    folder = cases / "prices-headers-gaps-order"
    changes = ip.returns(ip.read_prices(folder / "yfinance.csv", folder / "CCC.csv")[::-1])
    expected = [[0.1, -0.1, 0.1], [np.nan, np.nan, -0.2], [0.25, -0.04, 0.25]]
    np.testing.assert_allclose(changes[["AAA", "NA", "CCC"]].T, expected)
    net = ip.infer(changes, threshold=0)
    assert net.links[["source", "target", "n"]].to_numpy().tolist() == [["AAA", "CCC", 3]]
    assert net.report.counts["pairs_with_too_few_samples"] == 2


@pytest.fixture
def prices():
    generator = np.random.default_rng(0)
    steps = generator.normal(size=(500, 80)) + generator.normal(size=(500, 1)) * generator.uniform(
        1, 2, 80
    )
    return pd.DataFrame(np.exp(0.005 * steps.cumsum(axis=0))).add_prefix("s")


def test_removing_the_market_removes_its_links(prices):
    assert len(ip.infer(ip.returns(prices), fdr=0.05).links) == 80 * 79 // 2
    assert len(ip.infer(ip.returns(prices, remove_market=True), fdr=0.05).links) <= 1
    against = ip.returns(prices, log=True, remove_market="s0")
    assert "s0" not in against
    assert against.corrwith(ip.returns(prices, log=True).s0).abs().max() < 1e-9


def test_the_mean_of_few_series_does_not_push_them_apart():
    steps = np.random.default_rng(1).normal(0, 0.005, (3000, 10)) * np.linspace(1, 2, 10)
    assert ip.infer(ip.returns(np.exp(steps.cumsum(axis=0)), remove_market=True)).links.empty


def test_splits_are_reported(prices):
    prices.loc[100:, "s3"] /= 2
    prices.loc[200:, "s4"] *= 10
    with pytest.warns(UserWarning, match="s3 at 100"):
        kept = ip.returns(prices)
    assert [(jump["series"], round(jump["ratio"] * 2)) for jump in kept.attrs["splits"]] == [
        ("s3", 1),
        ("s4", 20),
    ]
    assert ip.returns(prices, splits="drop").isna().to_numpy().sum() == 2


def test_prices_must_be_positive():
    with pytest.raises(ip.InputError, match="above 0"):
        ip.returns(pd.DataFrame({"a": [1, 0, 2]}))


def walks(series, days=750, market=0.0):
    random = np.random.default_rng(0)
    steps = random.normal(0, 0.01, (days, series)) + market * random.normal(0, 0.01, (days, 1))
    dates = pd.date_range("2020-01-01", periods=days)
    return pd.DataFrame(100 * np.exp(steps.cumsum(axis=0)), dates).add_prefix("S")


MONTHS = pd.period_range("1990-01", periods=400, freq="M")
DAYS = pd.date_range("2020-01-01", periods=400)
CLOCKS = {
    "US dates": DAYS.strftime("%m/%d/%Y"),
    "European dates": DAYS.strftime("%d.%m.%Y"),
    "worded dates": DAYS.strftime("%d %b %Y"),
    "first days": MONTHS.strftime("%m/01/%Y"),
    "months": MONTHS.strftime("%b-%y"),
    "numbered months": MONTHS.strftime("%m/%Y"),
    "quarters": pd.period_range("1920", periods=400, freq="Q").astype(str),
    "compact dates": DAYS.strftime("%Y%m%d").astype(int),
    "Unix times": pd.Index(1_600_000_000 + 86_400 * np.arange(400)).astype(str),
    "years": pd.RangeIndex(1620, 2020, name="Year"),
    "steps": pd.RangeIndex(400, name="time"),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_newest_row_may_come_first(clock):
    prices = walks(3, 400).set_axis(CLOCKS[clock])
    prices["S1"] *= prices["S0"].shift().bfill() / 100
    returns = ip.returns(prices[::-1])
    pd.testing.assert_frame_equal(returns, ip.returns(prices))
    for table in returns, returns[::-1]:
        assert ip.infer(table, lag=1).links[["source", "target"]].values.tolist() == [["S0", "S1"]]


def test_a_clock_that_starts_again_keeps_the_order():
    prices = walks(2, 60).set_axis(pd.Index(np.tile(93000 + 100 * np.arange(20), 3), name="time"))
    assert ip.returns(prices).index.equals(prices.index[1:])


@pytest.mark.parametrize("form", ["{:02}-20{:02}", "{:02}-{:02}-01", "20{1:02}M{0}"])
def test_ids_of_sites_and_subjects_are_no_dates(form):
    ids = [form.format(site, subject) for site in range(1, 5) for subject in range(1, 26)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 5)), ids)
    assert not ip.infer(table).report.method["time_series"]


def test_falling_numbers_without_a_name_are_kept_or_refused():
    prices = walks(2, 50).set_axis(np.arange(50)[::-1])
    assert ip.returns(prices).index.equals(prices.index[1:])
    with pytest.raises(ip.InputError, match="numbers fall, from 2049 to 2000"):
        ip.returns(prices.set_axis(prices.index + 2000))


@pytest.mark.parametrize("remove_market", [False, True])
@pytest.mark.parametrize("still", ["delisted", "weekends"])
def test_prices_that_stand_still_together_are_not_linked(still, remove_market):
    prices = walks(30, market=remove_market)
    days = prices.index.day_of_week > 4 if still == "weekends" else np.arange(len(prices)) > 400
    prices.iloc[days, :3] = np.nan
    returns = ip.returns(prices.ffill(), remove_market=remove_market)
    assert "carried forward" in returns.attrs["report"]
    assert ip.infer(returns, top=1).links.weight.max() < 0.04


def test_seldom_traded_series_do_not_share_the_market_that_was_taken_out():
    prices = walks(30, 1500, market=2)
    traded = np.random.default_rng(1).random(prices.shape) > 0.5 * (np.arange(30) < 5)
    stale = (prices.pct_change().where(traded, 0).fillna(0) + 1).cumprod()
    assert ip.infer(ip.returns(stale, remove_market=True)).links.empty


def test_the_market_of_a_few_early_series_links_none_of_them():
    prices = walks(30, market=1)
    prices.iloc[:500, 5:] = np.nan
    returns = ip.returns(prices, remove_market=True)
    assert ip.infer(returns).links.empty and ip.infer(returns, window=249).links.empty


def test_columns_on_two_levels_and_a_market_of_another_type():
    prices = walks(3, 20)
    download = pd.concat({"Close": prices}, axis=1)
    pd.testing.assert_frame_equal(ip.returns(download), ip.returns(prices))
    with pytest.raises(ip.InputError, match=r"table\['Close'\]"):
        ip.returns(pd.concat({"Close": prices, "Open": prices}, axis=1))
    for market in prices.S0, ["S0"]:
        with pytest.raises(ip.InputError, match="remove_market takes"):
            ip.returns(prices, remove_market=market)


def test_a_slow_table_takes_no_samples_from_a_fast_one():
    daily = ip.returns(walks(10))
    monthly = daily.add_prefix("M").shift(50).bfill().groupby(daily.index.to_period("M"))
    net = ip.infer({"stock": daily, "macro": monthly.transform("first")})
    assert net.report.counts["samples"] == len(daily) and not len(net["stock_stock"])
