"""The study of India's railway and airports in arXiv:1309.4411, section V.3, on newer data.

    python examples/india.py FOLDER

The folder holds stations.csv, airports.csv, rail.csv, flights.csv and access.csv.
"""

import sys
from pathlib import Path

import pandas as pd

import interplex as ip

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder = Path(sys.argv[1])
india = ip.read_network(
    {
        "rail": (folder / "rail.csv", "station"),
        "flights": (folder / "flights.csv", "airport"),
        "access": (folder / "access.csv", "station", "airport"),
    },
    nodes={"station": folder / "stations.csv", "airport": folder / "airports.csv"},
)
fits = ip.fit(india, "binned")
mixing = {
    name: ip.measure(india[name], "assortativity").assortativity for name in ("rail", "flights")
}
hubs = ip.measure(india.select(["flights", "access"]), "degree_correlation").pairs.iloc[0]


def tail_of(fit):
    if fit.degenerate:
        return "no finite W"
    if fit.tail_delta is None:
        return "no power law"
    span = f"{fit.tail_from:,.0f} to {fit.tail_to:,.0f} km"
    return f"{fit.tail_delta:.2f} ± {fit.tail_delta_se:.2f}, {span}"


def exponent_ratio(air, rail):
    known = None not in (air.tail_delta, rail.tail_delta)
    return f"{air.tail_delta / rail.tail_delta:.2f}" if known else "not defined"


rows = [
    ("Stations", "7,408", f"{len(india.kinds['station']):,}"),
    ("Rail links", "13,230", f"{len(india['rail']):,}"),
    ("Airports", "78", len(india.kinds["airport"])),
    ("Flights", "203", len(india["flights"])),
    ("Stations near an airport", "6,769", f"{len(india['access']):,}"),
    ("Rail mixing", "assortative", f"{mixing['rail']:+.4f}"),
    ("Air mixing", "disassortative", f"{mixing['flights']:+.4f}"),
    ("Airports' degrees, Eq. 61", "0.3998", f"{hubs.correlation:.4f}"),
    *((f"Tail of W, {layer}", "a power law", tail_of(fit)) for layer, fit in fits.items()),
    ("Air exponent over rail's", "about 2", exponent_ratio(fits["flights"], fits["rail"])),
]
print(pd.DataFrame(rows, columns=["", "paper", "here"]).to_string(index=False))
print(f"\nEntropy of the three layers together: {fits.entropy:,.0f} nats")
for layer in india:
    print(f"\n{ip.compare(layer)!r}")
