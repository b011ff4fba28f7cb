"""Tables with ids and annotations, folders of samples, single cells, and prices with gaps."""

import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import interplex as ip


@pytest.mark.parametrize(
    ("name", "samples", "variables", "last"),
    [
        ("probe.tsv", ["s1", "s2", "s3"], 4, 2),
        ("ann.tsv", ["s1", "s2"], 2, 4),
        ("rsem.txt", [f"TCGA-AA-000{n}-01A" for n in (1, 2, 3)], 3, 5),
        ("htseq.tsv", ["s1", "s2", "s3"], 2, 4),
        ("htseq2.tsv", ["1", "2", "3"], 3, 4),
        ("quant.sf", ["ids-and-annotations-in-tables"], 8, 24),
    ],
)
def test_ids_and_annotations_case(name, samples, variables, last, cases):
    table = ip.read_table(cases / "ids-and-annotations-in-tables" / name)
    assert (list(table.index), table.shape[1], table.iloc[-1, -1]) == (samples, variables, last)


@pytest.mark.parametrize(
    ("text", "advice", "options"),
    [
        ("cluster,a1,a2\n7892501,1,2\n7892503,3,4\n", "index='cluster'", {"index": "cluster"}),
        ("gene,length,kmers,a1,a2\nA,9,7,1,2\nB,8,7,3,4\n", "ignore=", {"ignore": ["kmers"]}),
        ("A1BG,1,2\nA1CF,3,4\n", "header=", {"header": False}),
        ("x,a1,a1,a2,a2\ngene,raw,rpm,raw,rpm\nA,1,9,2,9\nB,3,9,4,9\n", "field=", {"field": "raw"}),
    ],
)
def test_the_advice_gives_the_right_table(text, advice, options, write):
    with pytest.raises(ip.InputError, match=advice):
        ip.read_table(write(text), orient="variables")
    table = ip.read_table(write(text), orient="variables", **options)
    np.testing.assert_array_equal(table, [[1, 3], [2, 4]])


SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\ng1\t9\t8\t0.5\t{}\ng2\t9\t8\t0.5\t{}\n"
COUNTERS = "N_unmapped{0}N_multimapping{0}N_noFeature{0}N_ambiguous{0}"
STAR = COUNTERS.format("\t7\t7\t7\n") + "g1\t{}\t0\t0\ng2\t{}\t0\t0\n"
GDC = (
    "# gene-model: GENCODE v36\ngene_id\tgene_name\tunstranded\tstranded_first\ttpm_unstranded\n"
    + COUNTERS.format("\t\t7\t7\t\n")
    + "g1\tA\t{}\t0\t0.5\ng2\tB\t{}\t0\t0.5\n"
)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SALMON, "{}_quant/quant.sf"),
        (STAR, "{}.ReadsPerGene.out.tab"),
        ("g1\t{}\ng2\t{}\n__no_feature\t900\n", "{}.htseq.counts"),
        (GDC, "uuid-{0}/{0}.rna_seq.augmented_star_gene_counts.tsv"),
    ],
)
def test_a_folder_with_a_file_for_each_sample(text, name, write, tmp_path):
    paths = [write(text.format(n, 2 * n), name.format(f"S_{n}")) for n in (1, 2)]
    write("id\tfilename\tsize\nx\ty\t1\n", "MANIFEST.txt"), write(b"\0\xff", "aux/fld.bin")
    if text is GDC:
        rows = "".join(f"x\t{path.name}\tS_{n}\n" for n, path in enumerate(paths, 1))
        write(f"File ID\tFile Name\tSample ID\n{rows}", "gdc_sample_sheet.2026-01-01.tsv")
    table = ip.read_table(tmp_path)
    assert table.to_dict("index") == {"S_1": {"g1": 1, "g2": 2}, "S_2": {"g1": 2, "g2": 4}}
    assert "MANIFEST.txt" in table.attrs["report"]


def test_a_pattern_and_a_field_choose_among_a_tools_files(write, tmp_path):
    for sample in "ab":
        write(SALMON.format(1, 2), f"{sample}/quant.sf")
        write(SALMON.format(1, 2).replace("\ng", "\nG"), f"{sample}/quant.genes.sf")
    with pytest.raises(ip.InputError, match=r"different ids.*'\*/quant.genes.sf'"):
        ip.read_table(tmp_path)
    table = ip.read_table(tmp_path / "*/quant.genes.sf", field="TPM")
    assert table.to_dict("list") == {"G1": [0.5, 0.5], "G2": [0.5, 0.5]}
    assert list(table.index) == ["a", "b"]


@pytest.mark.parametrize("packed", [False, True])
def test_cells_from_10x_and_h5ad(packed, tmp_path):
    pytest.importorskip("scanpy")
    counts = np.array([[0, 1, 0], [2, 0, 3]])
    scipy.io.mmwrite(tmp_path / "x_matrix.mtx", scipy.sparse.coo_array(counts.T))
    (tmp_path / "x_barcodes.tsv").write_text("c1\nc2\n")
    features = "".join(f"E{n}\t{name}\tGene Expression\n" for n, name in enumerate("AAB"))
    (tmp_path / "x_features.tsv").write_text(features)
    for path in list(tmp_path.iterdir()) * packed:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    with pytest.importorskip("anndata").settings.override(allow_write_nullable_strings=True):
        ip.read_cells(tmp_path).write_h5ad(file := tmp_path / "cells.h5ad")
    cells = ip.read_cells(file)
    assert list(cells.var_names) == ["A", "A-1", "B"]
    np.testing.assert_array_equal(cells.X.toarray(), counts)
    with pytest.raises(ip.InputError, match="read_cells"):
        ip.read_table(file)
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(ip.InputError, match=r"cells\.h5ad is not a readable"):
        ip.read_cells(file)


def test_prices_with_gaps_and_hours_case(cases):
    folder = cases / "prices-gaps-and-hours"
    with pytest.warns(ip.InterplexWarning, match="1 series are empty: 'CCC'"):
        failed = ip.read_prices(folder / "failed_ticker.csv")
    assert failed.count().to_dict() == {"AAA": 3, "BBB": 3, "CCC": 0}
    assert ip.returns(ip.read_prices(folder / "inter.csv")).count().tolist() == [39, 39]
    assert ip.read_prices(folder / "live.csv").to_dict("list") == {
        "A": [24.9, 25, 25.1],
        "B": [4.9, 5, 5.1],
    }
    fred = [[1.09, 144.9], [np.nan, np.nan], [1.08, 146.9]]
    np.testing.assert_array_equal(ip.read_prices(folder / "fred.csv"), fred)
    with pytest.raises(ip.InputError, match="field="):
        ip.read_prices(folder / "ACME.csv")
    close = ip.read_prices(folder / "ACME.csv", field="FECHAMENTO")
    assert close.to_dict("list") == {"ACME": [17.4, 16.58]}
    assert ip.read_prices(folder / "ACME.csv", field=False).shape == (2, 4)


def test_a_market_east_of_utc_keeps_its_own_days_and_hourly_prices_their_hours(write):
    days = pd.bdate_range("2024-01-08", periods=7)
    zones = {"TOKYO": "Asia/Tokyo", "NEW_YORK": "America/New_York"}
    series = {
        name: pd.Series(days.day + 100, days.tz_localize(zone).tz_convert("UTC"))
        for name, zone in zones.items()
    }
    prices = ip.read_prices(write(pd.DataFrame(series).rename_axis("Date").to_csv()))
    assert list(prices.index) == list(days) and prices.eq(days.day + 100, axis=0).all(axis=None)
    hourly = pd.DataFrame({"A": range(100, 130)}, pd.date_range("2024", periods=30, freq="h"))
    assert len(ip.read_prices(write(hourly.rename_axis("Date").to_csv()))) == 30
