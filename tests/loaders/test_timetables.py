"""Travel times and transfers in GTFS."""

import numpy as np
import pytest

import interplex as ip

pytestmark = pytest.mark.filterwarnings("error::interplex.InterplexWarning")

CALLS = "trip_id,arrival_time,departure_time,stop_id,stop_sequence,shape_dist_traveled\n"
PLACED = "stop_id,stop_lat,stop_lon\nA,50,9\nB,50,9.01\nC,50,9.04\nD,50,9.05\nE,50,9.06\n"


@pytest.fixture
def feed(write):
    """Write a feed of buses. A call is a trip, minutes after six, a stop and perhaps a distance."""

    def save(calls, **tables):
        rows = []
        for at, (trip, minute, stop, *way) in enumerate(calls):
            time = "" if minute is None else f"6:{minute:02}:00"
            rows.append(f"{trip},{time},{time},{stop},{at},{''.join(map(str, way))}\n")
        trips = "".join(f"{trip},r\n" for trip in {call[0] for call in calls})
        usual = {"stops": PLACED, "routes": "route_id,route_type\nr,3\n"}
        usual |= {"trips": "trip_id,route_id\n" + trips, "stop_times": CALLS + "".join(rows)}
        paths = [write(text, f"feed/{name}.txt") for name, text in (usual | tables).items()]
        return paths[0].parent

    return save


@pytest.mark.parametrize("runs", [1, 2, 3, 60])
def test_the_median_time_counts_every_run(runs, feed):
    minutes = {"day": 20, "late": 5, "night": 7}
    calls = [call for trip, n in minutes.items() for call in ((trip, 0, "A"), (trip, n, "B"))]
    periods = f"trip_id,start_time,end_time,headway_secs\nday,6:00:00,7:00:00,{3600 // runs}\n"
    links = ip.read_network(feed(calls, frequencies=periods)).links
    assert links["travel_time"].tolist() == [60 * np.median([20] * runs + [5, 7])]


@pytest.mark.parametrize(
    ("stops", "way", "first"),
    [
        (PLACED, (0, 6, 8), 900),
        (PLACED, (0, "", 8), 300),
        ("stop_id\nA\nB\nC\nD\n", ("",) * 3, 600),
    ],
)
def test_times_between_timepoints(stops, way, first, feed):
    calls = [*zip("xxx", (0, None, 20), "ABC", way, strict=True), ("x", None, "D")]
    net = ip.read_network(feed([*calls, ("y", 50, "A")], stops=stops))
    np.testing.assert_allclose(net.links["travel_time"], [first, 1200 - first, np.nan], rtol=1e-6)


def test_transfers_are_a_layer(feed):
    rows = "B,C,2,120\nC,B,2,180\nA,D,3,\nA,A,2,60\nA,E,0,\nA,Z,0,\nA,C,,\n"
    path = feed(
        [("x", 0, "A"), ("x", 5, "B"), ("y", 20, "C"), ("y", 25, "D")],
        transfers="from_stop_id,to_stop_id,transfer_type,min_transfer_time\n" + rows,
    )
    net = ip.read_network(path)
    links = net["transfer"].links.fillna(-1)[["source", "target", "weight", "travel_time"]]
    assert links.to_numpy().tolist() == [["A", "C", 1, -1], ["B", "C", 1, 150]]
    counts = net.report.counts
    assert counts.pop("rows_read") == sum(counts.values()) == 11
    assert len(ip.read_network(path, directed=True)["transfer"]) == 3
    with pytest.warns(ip.InterplexWarning, match="transfers.txt"):
        assert len(ip.read_network({"city": path}).links) == 2
