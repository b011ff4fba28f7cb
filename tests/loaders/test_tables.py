import numpy as np
import pandas as pd
import pytest

import interplex as ip

GEO = '!Series_title\t"x"\n!series_matrix_table_begin\n{}!series_matrix_table_end\n'


@pytest.mark.parametrize(
    "text",
    [
        "gene,GSM1,GSM2\nA,1.5,2\nB,NA,4\n",
        "patient;A;B\nGSM1;1,5;\nGSM2;2;4\n",
        "A,B,subtype,sample\n1.5,n/a,x,GSM1\n2,4,x,GSM2\n",
        "sample\tGSM1\tGSM2\nA\t1.5\t2\nB\tNA\t4\n",
        '"GSM1" "GSM2"\n"A" 1.5 2\n"B" NA 4\n',
        "Expression,,\n,,\n,GSM1,GSM2,\nA,1.5,2,\nB,,4,\n,,,\n",
        "Hugo_Symbol\tEntrez_Gene_Id\tGSM1\tGSM2\nA\t7\t1.5\t2\nB\t8\tNA\t4\n",
        "# featureCounts\nGeneid\tChr\tLength\tGSM1\tGSM2\nA\t1\t900\t1.5\t2\nB\tX\t70\tNA\t4\n",
        GEO.format('"ID_REF"\t"GSM1"\t"GSM2"\n"A"\t1.5\t2\n"B"\tnull\t4\n'),
        "#1.2\n2\t2\nNAME\tDescription\tGSM1\tGSM2\nA\tna\t1.5\t2\nB\tna\t\t4\n",
        "#1.3\n2\t2\t1\t1\nid\tn\tGSM1\tGSM2\ndose\tna\t10\t20\nA\t5\t1.5\t2\nB\t6\t-666\t4\n",
    ],
)
def test_one_table_in_many_forms(text, write):
    table = ip.read_table(write(text))
    assert (list(table.index), list(table.columns)) == (["GSM1", "GSM2"], ["A", "B"])
    np.testing.assert_array_equal(table, [[1.5, np.nan], [2, 4]])
    assert "missing values: 1" in table.attrs["report"]


@pytest.mark.parametrize(
    "text",
    [
        "A,B\n1,5\n2,6\n3,7\n",
        "A,B\n1.0,5\n\n2.0,6\n3.0,7\n",
        "# A,B\n1,5\n2,6\n3,7\n",
        "A,B,,,\n1,5,,,\n2,6,,,\n3,7,,,\n",
    ],
)
def test_a_column_of_measurements_is_never_the_index(text, write):
    assert ip.read_table(write(text)).to_dict("list") == {"A": [1, 2, 3], "B": [5, 6, 7]}


@pytest.mark.parametrize("read", [ip.read_table, ip.read_prices])
@pytest.mark.parametrize("names", [["INDEX", "CELL", "DATA"], ["ID", "GENE", "NAME"]])
def test_a_variable_may_be_named_like_a_label(read, names, write):
    assert list(read(write(",".join(names) + "\n1.5,2,3\n2.5,3,4\n"))) == names


def test_numeric_ids_stay_text(write):
    table = ip.read_table(write("sample_id,7157,0672\n007,1,2\n7,3,4\n"))
    assert (list(table.index), list(table.columns)) == (["007", "7"], ["7157", "0672"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\nx,1,2\ny,3,4\n", "orient="),
        ("sample\tHeLa\tK562\nTP53\t1\t2\nEGFR\t3\t4\n", "orient="),
        ("A,B\n1,ND\n2,ND\n3,4\n", "line 2, column 'B'"),
        ("gene,a,b\nx,1,2\ny,3,#DIV/0!\n", "line 3, column 'b': '#DIV/0!'"),
        ("gene,a,b\nx,1,2\ny,3,4\nz,5", "line 4: 2 cells"),
        ("gene,a,a\nx,1,2\n", "'a' stands more than once"),
        ("gene,a,b\nx,1,2\nTotal,1,2\n", "line 3.*sums up"),
        ("0.5,1.5\n2.5,3.5\n", "expected a header"),
        ("A,B\nabout 1,2\n3,4\n5,6\n", "line 2, column 'A'"),
        (GEO.format('"ID_REF"\t"GSM1"\n'), "empty table"),
        ("#1.2\n3\t1\nNAME\tDescription\ta\nA\tna\t1\n", "3 rows are declared"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, message, write):
    with pytest.raises(ip.InputError, match=message):
        ip.read_table(write(text))


def test_short_header_case(cases):
    folder = cases / "r-short-header-and-regulators"
    with pytest.raises(ip.InputError, match="lines 5 and 6: 'GENED'"):
        ip.read_table(folder / "expression.txt", orient="variables")
    table = ip.read_table(folder / "expression.txt", orient="variables", duplicates="first")
    assert table.shape == (4, 4) and table["GENED"].tolist() == [5, 5.5, 6, 7]
    assert [table.TFA.s1, table.TFA.s4, table.GENEC.s1] == [1.5, 4.5, 0.0001]
    assert np.isnan(table.TFB.s3)
    assert ip.read_list(folder / "regulators.txt") == ["TFA", "TFB", "TFZ"]
    assert ip.read_list(folder / "regulators_other_ids.txt") == ["900001", "900002"]


def test_barcode_and_ties_cases(cases):
    genes = ip.read_table(cases / "mirna-mrna-barcodes" / "mrna.tsv")
    assert genes.shape == (7, 2) and np.isnan(genes.GENEB["TCGA-ZZ-T002-01A-11R-X001-07"])
    assert ip.read_table(cases / "mirna-mrna-barcodes" / "mirna.tsv").shape == (7, 1)
    ties = ip.read_table(cases / "mi-ties-constant-integers" / "expression.tsv")
    assert ties.shape == (100, 6) and (ties.COUNT == 8 * ties.COUNT_SCALED).all()


@pytest.mark.parametrize(
    "text", ["NA\n007\n", "NA, 007", "gene\r\n NA\r\n\r\n007\r\nNA", "NA,\n007,\n"]
)
def test_lists(text, write):
    assert ip.read_list(write(text)) == ["NA", "007"]


def test_prices_case(cases):
    folder = cases / "prices-headers-gaps-order"
    prices = ip.read_prices(folder / "yfinance.csv", folder / "CCC.csv")
    assert list(prices.index) == list(pd.date_range("2024-03-04", "2024-03-07"))
    assert list(prices) == ["AAA", "NA", "CCC"] and prices["CCC"].tolist() == [20, 25, 24, 30]
    np.testing.assert_array_equal(prices["NA"], [50, np.nan, 55, 44])
    assert ip.read_prices(folder / "yfinance.csv", field="volume")["AAA"].iloc[0] == 1000


@pytest.mark.parametrize(
    "text",
    [
        "Date,0700,LOW\n2024-03-13,11,\n2024-03-04,10,20\n",
        "Date;0700;LOW\n04.03.2024;10,0;20,0\n13.03.2024;11,0;\n",
        "day,0700,LOW\n3/4/24,$10,$20\n3/13/24,$11,N/A\n",
        ",0700,LOW\n2024-03-04 00:00:00+09:00,10,20\n2024-03-13 00:00:00-04:00,11,\n",
        "0700,LOW,Date\n10,20,4 Mar 2024\n11,,13 Mar 2024\n",
        "Date,0700.Open,0700.Close,LOW.Close\n2024-03-04,1,10,20\n2024-03-13,1,11,NA\n",
        "ticker,2024-03-04,2024-03-13\n0700,10,11\nLOW,20,\n",
        "symbol,date,close,volume\n0700,20240313,11,1\nLOW,20240304,20,1\n0700,20240304,10,1\n",
        "Ticker,0700,0700,LOW,LOW\nPrice,Adj Close,Close,Adj Close,Close\nDate,,,,\n"
        "2024-03-04,10,1,20,1\n2024-03-13,11,1,,\n",
    ],
)
def test_one_set_of_prices_in_many_forms(text, write):
    prices = ip.read_prices(write(text))
    assert list(prices.index.astype(str)) == ["2024-03-04", "2024-03-13"]
    assert list(prices) == ["0700", "LOW"]
    np.testing.assert_array_equal(prices, [[10, 20], [11, np.nan]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,A\n03/04/2024,1\n03/05/2024,2\n", "line 2.*dayfirst="),
        ("Date,A\n13/04/2024,1\n04/14/2024,2\n", "line 3.*not a date"),
        ("Date,A\n45355,1\n45356,2\n", "serial number"),
        ("date,ticker,price\n2024-03-04,A,1\n2024-03-04,A,2\n", "lines 2 and 3"),
        ("Brak danych", "no prices"),
    ],
)
def test_doubtful_prices(text, message, write):
    with pytest.raises(ip.InputError, match=message):
        ip.read_prices(write(text))


def test_a_jump_is_flagged_and_not_repaired(write):
    path = write("Date,Open,Close\n03/04/2024,1,100\n04/04/2024,1,25\n", "X.csv")
    prices = ip.read_prices(path, dayfirst=True)
    assert prices["X"].to_dict() == {
        pd.Timestamp("2024-04-03"): 100,
        pd.Timestamp("2024-04-04"): 25,
    }
    assert "split, in 1 series: 'X'" in prices.attrs["report"]


@pytest.mark.parametrize("corner", ["", "ID", "gene"])
def test_what_describes_genes_is_no_sample_under_any_corner(write, corner):
    rows = "ENSG00000000003,1,100,200,900,1,2,3\nENSG00000000005,X,300,500,70,5,6,7\n"
    table = ip.read_table(
        write(f"{corner},Chr,Start,gene_end,Length,P1_GC,P1_start,P1_end\n{rows}")
    )
    assert list(table.index) == ["P1_GC", "P1_start", "P1_end"]


def test_positions_under_any_prefix_are_no_samples(write):
    rows = "A,150000,151000,0.4,1,2\nB,9000000,9001000,0.5,5,6\n"
    text = f"gene,hg38_start,Peak End,mean_gc,s1,s2\n{rows}"
    assert list(ip.read_table(write(text)).index) == ["s1", "s2"]


def test_a_column_of_totals_is_refused_and_lengths_may_be_variables(write):
    path = write("gene,s1,s2,Total\nA,1,2,3\nB,5,6,11\n")
    with pytest.raises(ip.InputError, match="'Total' sums up"):
        ip.read_table(path)
    assert list(ip.read_table(path, ignore=["Total"]).index) == ["s1", "s2"]
    flowers = ip.read_table(write("sample;Length;Width;Total\na;1,5;2;3,5\nb;2,5;1;3,5\n"))
    assert list(flowers) == ["Length", "Width", "Total"]
