"""The totals of matrices and tables are no nodes, and nodes are no totals."""

import numpy as np
import pandas as pd
import pytest

import interplex as ip

pytestmark = pytest.mark.filterwarnings("error::interplex.InterplexWarning")

FLOWS = {"AB": 5, "AC": 2, "BA": 3, "BC": 1, "CA": 4, "CB": 6}
EXPECTED = {tuple(pair): weight for pair, weight in FLOWS.items()}
LINKS = "from,to,count\n" + "".join(f"{a},{b},{w}\n" for (a, b), w in EXPECTED.items())


@pytest.mark.parametrize("statistic", ["sum", "mean", "median"])
@pytest.mark.parametrize("zones", [list("ABCD"), [101, 102, 103, 104]])
def test_the_margins_of_a_pivot_table(statistic, zones, write, assert_same):
    rng = np.random.default_rng(0)
    trips = pd.DataFrame(rng.choice(zones, (40, 2)), columns=["origin", "to"])
    trips["n"] = rng.integers(1, 99, 40)
    plain, full = (trips.pivot_table("n", "origin", "to", statistic, margins=m) for m in (0, 1))
    for source in (full, write(full.to_csv())):
        net = ip.read_network(source)
        assert_same(net, ip.read_network(plain))
        assert "set aside 'All'" in str(net.report)


@pytest.mark.parametrize(
    "text",
    [
        "Sum of trips,Column Labels,,,\nRow Labels,A,B,C,Grand Total\n"
        "A,,5,2,7\nB,3,,1,4\nC,4,6,,10\nGrand Total,7,11,3,21\n",
        "origin,A,B,C,Total\nA,0,5,2,7\nB,3,0,1,4\nC,4,6,0,10\n",
        ",A,B,C,Total out\nA,-,5,2,7\nB,3,-,1,4\nC,4,6,-,10\nTotal in,7,11,3,\n",
        ",A,B,C,Mean\nA,,5,2,3.5\nB,3,,1,2\nC,4,6,,5\n",
        "from/to,A,B,C\nA,\N{EN DASH},5,2\nB,3,\N{EN DASH},1\nC,4,6,\N{EN DASH}\n",
        LINKS + "Total,,21\n",
        LINKS + "TOTAL,TOTAL,21\n",
        LINKS + "A,All,7\nB,All,4\nC,All,10\n",
    ],
)
def test_totals_and_dashes_are_no_links(text, write, pairs):
    net = ip.read_network(write(text), directed=True)
    assert (sorted(net.nodes.id), pairs(net["links"])) == (list("ABC"), EXPECTED)


def test_a_dashed_diagonal_without_labels(write):
    net = ip.read_network(write("-,5,2\n3,-,1\n4,6,-\n"), format="adjacency")
    assert net.links.weight.tolist() == list(FLOWS.values())


def test_a_biadjacency_matrix_with_a_rounded_total(write):
    net = ip.read_network(write(",X,Y,Total\nA,0,5.1,5.1\nB,3.2,1.2,4.5\nC,4,6,10\n"))
    assert sorted(net.nodes.id) == list("ABCXY")
    assert "set aside 'Total'" in str(net.report)


def test_each_table_has_its_own_total(write):
    trips = write(LINKS.replace("count", "trips") + "Total,,21\n", "bus.csv")
    net = ip.read_network([write(LINKS, "rail.csv"), trips], directed=True)
    counts = net.report.counts
    assert (counts["totals"], counts.pop("rows_read"), sum(counts.values())) == (1, 13, 13)
    assert net["bus"].attributes["trips"].sum() == 21


@pytest.mark.parametrize(
    "text",
    [
        ",BP,Shell,Total\nBP,1,0.6,0.7\nShell,0.6,1,0.8\nTotal,0.7,0.8,1\n",
        ",A,B,All\nA,0,1,1\nB,1,0,1\nAll,1,1,0\n",
        ",A,B,ALL,Total\nA,0,5,2,7\nB,3,0,1,4\nALL,4,6,0,10\nTotal,7,11,3,21\n",
        ",A,Total,B\nA,0,5,2\nB,3,9,0\nTotal,4,0,6\n",
        "from,to,value\nwages,Total,8\nTotal,rent,8\n",
    ],
)
def test_a_node_may_have_the_name_of_a_total(text, write):
    assert len(ip.read_network(write(text)).nodes) == 3


def test_a_total_of_more_than_the_matrix_holds(write):
    with pytest.raises(ip.InputError, match="line 2: 'Total' looks like a total"):
        ip.read_network(write(",X,Y,Total\nA,1,5,9\nB,3,1,4\nC,4,6,15\n"))
