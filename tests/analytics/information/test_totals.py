"""CPM, TPM and other parts of a total: only the planted module may be linked."""

import numpy as np
import pytest
from scipy import sparse

import interplex as ip

MODULE = 40


def per_million(genes=600, typical=150, spread=0.3, lengths=True, rare=0):
    """The first genes are an abundant module, and the last are `rare`. Samples differ in depth."""
    generator = np.random.default_rng(0)
    rates = generator.lognormal(np.log(typical), 1.6, genes)
    rates[genes - rare :] = 1
    rates = rates * generator.lognormal(0, spread, (150, genes))
    rates[:, :MODULE] *= generator.lognormal(1.5, 1, (150, 1))
    rates *= generator.lognormal(0, 0.5, (150, 1)) * rates.mean() / rates.mean(1, keepdims=True)
    parts = generator.poisson(rates) / (generator.uniform(0.5, 5, genes) if lengths else 1)
    return 1e6 * parts / parts.sum(axis=1, keepdims=True)


def assert_only_the_module(values, kept=slice(None)):
    members = np.count_nonzero(np.arange(values.shape[1])[kept] < MODULE)
    [layer] = ip.infer(values[:, kept], fdr=0.05)
    true = np.count_nonzero(np.maximum(layer.source, layer.target) < members)
    assert true >= 0.95 * members * (members - 1) / 2
    assert len(layer) - true <= 0.08 * len(layer) + 2


FILTERS = {
    "expressed": lambda parts: np.median(parts, axis=0) > 100,
    "variable": lambda parts: np.argsort(np.argsort(-np.log1p(parts).var(axis=0))) < 200,
    "every third": lambda parts: slice(None, None, 3),
    "without the module": lambda parts: slice(MODULE, 300),
}


@pytest.mark.parametrize("kept", FILTERS)
@pytest.mark.parametrize(
    "scale", [np.asarray, np.log1p, lambda x: np.log2(x + 0.5).round(3), lambda x: x / 1e6]
)
@pytest.mark.filterwarnings("ignore:.*taken for logarithms")
def test_parts_are_known_after_genes_were_dropped(scale, kept):
    parts = per_million()
    assert_only_the_module(scale(parts), FILTERS[kept](parts))


@pytest.mark.parametrize("added", [0.1, 5, 100])
@pytest.mark.parametrize("typical", [20, 5000])
def test_any_pseudocount_is_found_with_or_without_zeros(added, typical):
    assert_only_the_module(np.log2(per_million(300, typical) + added))


@pytest.mark.parametrize("lengths", [False, True])
def test_shallow_samples_do_not_link_genes_that_vary_by_counting_alone(lengths):
    assert_only_the_module(np.log2(1 + per_million(300, spread=0, lengths=lengths)))


@pytest.mark.parametrize("scale", [sparse.csr_array, lambda x: np.log2(x + 0.5).round(3)])
def test_genes_with_a_read_or_two_are_not_linked_to_the_module(scale):
    assert_only_the_module(scale(per_million(400, 3000, rare=100)))


def test_cpm_that_are_too_rounded_to_give_back_the_counts():
    parts = per_million(400, 20000, lengths=False, rare=100)
    assert_only_the_module(np.log2(1 + parts).round(2))


def test_other_tables_are_left_as_they_are():
    generator = np.random.default_rng(0)
    noise, factor = generator.normal(size=(150, 300)), generator.normal(size=(150, 1))
    tables = [
        *ip.datasets.tcga().values(),
        noise + factor,
        noise + factor + 5,
        50 * np.exp(0.2 * (noise + factor) + generator.normal(0, 0.5, 300)),
        noise + factor * generator.normal(size=300) + generator.uniform(2, 10, 300),
    ]
    for table in tables:
        assert not ip.infer(table, top=1).report.method["adjusted_for"]


@pytest.mark.parametrize(
    "scale", [np.asarray, lambda tpm: np.log2(1 + tpm).round(3), sparse.csr_array]
)
def test_a_module_does_not_link_the_other_parts_of_a_total(scale):
    generator = np.random.default_rng(0)
    rates = generator.lognormal(5, 1, 120) * generator.lognormal(0, 0.3, (200, 120))
    rates[:, :15] *= generator.lognormal(1, 1, (200, 1))
    parts = generator.poisson(rates) / generator.uniform(0.5, 5, 120)
    net = ip.infer(scale(1e6 * parts / parts.sum(axis=1, keepdims=True)), fdr=0.05)
    true = (net.links[["source", "target"]].astype(int) < 15).all(axis=1)
    assert true.sum() == 105 and true.mean() > 0.9
    assert "parts of a total" in net.report.notes[0]


@pytest.mark.parametrize("added", [0, 0.25, 1])
def test_genes_without_reads_stay_apart_in_parts_of_a_total(added):
    generator = np.random.default_rng(0)
    parts = generator.lognormal(5, 1, 120) * generator.lognormal(0, 0.3, (200, 120))
    parts[:, :15] *= generator.lognormal(1, 1, (200, 1))
    parts[:, 90:] *= (generator.random((200, 30)) < 0.4) * 1e-3
    tpm = 1e6 * parts / parts.sum(axis=1, keepdims=True) + added
    net = ip.infer(np.log2(np.where(tpm > 0, tpm, 1)), fdr=0.05)
    true = (net.links[["source", "target"]].astype(int) < 15).all(axis=1)
    assert true.sum() == 105 and true.mean() > 0.9


def test_centred_samples_and_equal_quantiles_are_not_parts_of_a_total():
    values = np.random.default_rng(0).normal(0, 0.01, (50, 40))
    centred = values - values.mean(axis=1, keepdims=True)
    for table in centred, np.sort(9 + values[0])[values.argsort(axis=1)]:
        assert "depth" not in ip.infer(table, serial=False).report.notes[0]
