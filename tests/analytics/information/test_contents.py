"""Reads in the forms that tools give them: depth links nothing, and a module stays linked."""

import numpy as np
import pandas as pd
import pytest

import interplex as ip

MODULE = 20


def reads(samples, genes, level, spread):
    random = np.random.default_rng(0)
    rates = random.lognormal(level, spread, genes) * random.gamma(10, 0.1, (samples, genes))
    module = random.lognormal(level + 1, 0.8, (samples, 1))
    rates[:, :MODULE] = module * random.gamma(10, 0.1, (samples, MODULE))
    return random.poisson(rates * random.lognormal(0, 0.4, (samples, 1))) * 1.0


def shared_out(counts, share=0.5):
    """As where a read could come from several transcripts."""
    random = np.random.default_rng(1)
    estimated = (counts * random.uniform(0.8, 1.2, counts.shape)).round(3)
    return np.where(random.random(counts.shape[1]) < share, estimated, counts)


def totals(counts):
    return counts.sum(axis=1, keepdims=True)


def voom(counts):
    return np.log2((counts + 0.5) / (totals(counts) + 1) * 1e6)


def edge_r(counts):
    prior = 2 * totals(counts) / totals(counts).mean()
    return np.log2((counts + prior) / (totals(counts) + 2 * prior) * 1e6)


FORMS = {
    "Salmon": shared_out,
    "all with fractions": lambda counts: shared_out(counts, 1),
    "logarithms": lambda counts: np.log2(counts + 1),
    "logarithms with a half": lambda counts: np.log2(counts + 0.5),
    "logarithms of Salmon's": lambda counts: np.log2(shared_out(counts) + 1),
    "voom": voom,
    "voom of Salmon's": lambda counts: voom(shared_out(counts)),
    "edgeR": edge_r,
    "edgeR of Salmon's": lambda counts: edge_r(shared_out(counts)),
    "CPM plus one": lambda counts: counts / totals(counts) * 1e6 + 1,
}


def assert_only_the_module(values):
    [layer] = ip.infer(values, fdr=0.05, serial=False)
    true = np.count_nonzero(np.maximum(layer.source, layer.target) < MODULE)
    assert true >= 0.95 * MODULE * (MODULE - 1) / 2
    assert len(layer) - true <= 0.1 * len(layer)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [(80, 800, 7, 2.8), (500, 300, 0, 1.5)], ids=["bulk", "cells"])
def test_depth_is_found_in_any_form(form, size):
    assert_only_the_module(FORMS[form](reads(*size)))


@pytest.mark.parametrize("form", ["Salmon", "logarithms", "logarithms of Salmon's"])
def test_counts_are_known_in_a_small_panel(form):
    assert_only_the_module(FORMS[form](reads(150, 90, 9, 2)))


def test_intensities_are_adjusted_for_loading():
    intensities = np.pi * shared_out(reads(80, 300, 9, 1.5), 1)
    assert_only_the_module(intensities)
    with pytest.warns(ip.InterplexWarning, match="taken for logarithms of amounts"):
        assert_only_the_module(np.log2(intensities))


def test_a_failed_run_links_no_intensities():
    for seed in range(6):
        random = np.random.default_rng(seed)
        logs = random.normal(14, 2, 120) + random.normal(0, 0.3, (60, 120))
        intensities = np.exp(logs + random.normal(0, 0.5, (60, 1))) * (np.arange(60) > 0)[:, None]
        assert len(ip.infer(intensities, serial=False).links) <= 2


@pytest.mark.parametrize("scale", [np.sqrt, lambda shares: np.arcsin(np.sqrt(shares))])
def test_roots_of_proportions_have_the_links_of_the_proportions(scale):
    counts = reads(300, 200, 1, 2)
    shares = counts / totals(counts)
    found, expected = (ip.infer(one, serial=False).links for one in (scale(shares), shares))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3)


def test_series_in_time_that_share_a_factor_keep_it():
    random = np.random.default_rng(0)
    speeds = random.uniform(4, 9, 150) + random.normal(0, 0.7, (200, 150))
    table = pd.DataFrame(
        speeds + random.normal(0, 0.7, (200, 1)), pd.date_range("2020", periods=200)
    )
    with pytest.warns(ip.InterplexWarning, match="rise and fall together"):
        assert not ip.infer(table, top=1).report.method["adjusted_for"]


def test_unequal_depth_in_one_group_is_no_change_of_estimated_counts():
    random, first = np.random.default_rng(0), np.arange(80) < 40
    depths = np.where(first, random.lognormal(0, 0.6, 80), 1)[:, None]
    rates = random.lognormal(9, 2, 150) * random.gamma(10, 0.1, (80, 150))
    counts = shared_out(random.poisson(depths * rates))
    assert len(ip.differential(counts, first, serial=False).links) <= 1


def test_scaled_values_that_rise_together_raise_a_warning():
    logs = pd.DataFrame(np.log1p(reads(80, 200, 7, 1)))
    scaled = (logs - logs.mean()) / logs.std()
    with pytest.warns(ip.InterplexWarning, match="rise and fall together"):
        ip.infer(scaled)
    assert not ip.infer(scaled, adjust=False).report.method["adjusted_for"]
    assert len(ip.infer(scaled, adjust="depth").links) < 1000


@pytest.mark.parametrize(("modules", "samples"), [(4, 5000), (4, 200), (10, 100), (20, 100)])
def test_modules_that_fill_a_table_are_no_shared_factor(modules, samples):
    random = np.random.default_rng(0)
    factors = random.normal(size=(samples, modules)).repeat(200 // modules, axis=1)
    logs = factors + random.normal(size=factors.shape) + random.normal(12, 2, 200)
    for table in logs, np.exp(logs):
        assert not ip.infer(table, top=1).report.method["adjusted_for"]


def test_rounded_and_censored_measurements_are_not_reads():
    values = np.random.default_rng(0).normal(size=(200, 60))
    for table in np.maximum(values, 0).round(1), np.maximum(values, -1), values.round().clip(-2, 2):
        assert not ip.infer(table, top=1).report.method["adjusted_for"]


def test_normalised_tumours_are_left_as_they_are(real_data):
    genes = ip.read_table(real_data / "tcga-brca" / "rna.csv.gz").iloc[:100, :1500]
    assert not ip.infer(genes, top=1).report.method["adjusted_for"]
