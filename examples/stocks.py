"""NYSE and NASDAQ as layers, after section 4.2 of "Probabilistic multilayer networks".

    python examples/stocks.py FOLDER

FOLDER holds prices.csv.gz (daily closes, oldest first, a column for each ticker) and companies.csv
(ticker, name, sector, exchange, name_agrees). The prices and sectors are `stockdata` of the R
package huge. docs/tutorial-markets.md runs on simulated prices.
"""

import sys
from pathlib import Path

import pandas as pd

import interplex as ip

if len(sys.argv) != 2:
    sys.exit(__doc__)
folder = Path(sys.argv[1])
companies = pd.read_csv(folder / "companies.csv", index_col="ticker", keep_default_na=False)
exchange = companies.exchange[companies.name_agrees]
prices = ip.read_prices(folder / "prices.csv.gz")

for remove_market in (False, True):
    changes = ip.returns(prices, log=True, remove_market=remove_market, splits="drop")
    net = ip.infer(changes, split=exchange, nodes=companies[["sector", "name"]])
    print("Without the market's own return" if remove_market else "Returns", net, "", sep="\n")
print(changes.attrs["report"])

sector = companies.sector
for layer in net:
    same = sector[layer.links.source].to_numpy() == sector[layer.links.target].to_numpy()
    print(f"{layer.name}: {same.mean():.0%} of links join two stocks of one sector")

print("\nStructure as the threshold I0 rises")
significant = ip.infer(changes, split=exchange, fdr=0.05)
print(ip.threshold_sweep(significant, [0.05, 0.1, 0.2, 0.3]).sweep.to_string(index=False))

print("\nThe strongest links, year by year")
years = ip.infer({"stock": changes}, window=250, top=300)
kept = years.links.groupby(["source", "target"]).size().value_counts().sort_index()
print(kept.rename_axis("years linked").rename("pairs").to_string())

print("\nCommunities of stocks that rise together, and their sectors")
together = ip.infer({"stock": changes}, sign=1, nodes=companies[["sector"]])
rich = ip.enrich(ip.communities(together, weighted=True, seed=1), "sector").terms
print(rich[["community", "set", "overlap", "expected", "q_value"]].to_string(index=False))

print("\nDirect links: the other stocks allow for the market, so it stays in")
direct = ip.partial_correlation(ip.returns(prices, log=True, splits="drop")).links
print(direct[["source", "target", "weight", "q_value"]].head(10).to_string(index=False))

print("\nWho leads whom by a day?")
print(ip.infer({"stock": changes}, lag=1).report)
