"""Reading and checking files, against a bare `pandas.read_csv` of the same file.

The target of 0.5x means at most twice pandas' time. SCALE=0.01 makes every input that much smaller.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import best_time, in_fresh_process, main, report

import interplex as ip

SCALE = float(os.environ.get("SCALE", "1"))


def _compare(job, table, read, target=None):
    with TemporaryDirectory() as folder:
        path = Path(folder, "input.csv")
        plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        with path.open("wb") as stream:
            stream.write(f"{','.join(table)}\n".encode())
            pyarrow.csv.write_csv(pa.table(table), stream, plain)
        ours, peer = best_time(lambda: read(path)), best_time(lambda: pd.read_csv(path))
        _, peak = in_fresh_process(_discard, read, path)
        note = f"file {path.stat().st_size / 2**20:.0f} MB, peak {peak:.0f} MB"
        if list(table) == ["source", "target", "weight"]:
            checked = best_time(lambda: _checked_with_pandas(path))
            note += f"; {checked / ours:.3g}x pandas with numbered nodes and no repeats"
    report(job, ours, "pandas.read_csv", peer, target, note)


def _discard(read, path):
    read(path)


def _links(nodes=200_000, text=True):
    count, nodes = int(5_000_000 * SCALE), max(10, int(nodes * SCALE))
    source, target = np.random.default_rng(0).integers(nodes, size=(2, count))
    ids = pa.array([f"n{number}" for number in range(nodes)] if text else np.arange(nodes))
    # A pair that is drawn twice has one weight, as in a file that needs no rule for repeats.
    weight = (source + target) % 1000 / 8
    return {"source": ids.take(source), "target": ids.take(target), "weight": weight}


def _checked_with_pandas(path):
    """The least that a network needs: its nodes numbered, and its repeated links found."""
    table = pd.read_csv(path)
    ends = pd.factorize(pd.concat([table.source, table.target]))[0].reshape(2, -1)
    return table[~pd.Series(ends.min(axis=0) << 32 | ends.max(axis=0)).duplicated()]


def links():
    """Five million links."""
    _compare("links, text ids", _links(), ip.read_network, 0.5)
    _compare("links, integer ids", _links(text=False), ip.read_network, 0.5)


def layers():
    """The same number in 500 layers, and among so few nodes that most rows are repeats."""
    table = _links()
    table["layer"] = np.random.default_rng(1).integers(500, size=len(table["weight"]))
    _compare("links in 500 layers", table, ip.read_network, 0.5)
    _compare("links that mostly repeat", _links(nodes=2000), ip.read_network)


def table():
    """20,000 genes by 1,000 samples, either way round."""
    genes, samples = max(10, int(20_000 * SCALE)), 1000
    values = np.random.default_rng(0).gamma(2, 3, (samples, genes)).round(3)
    for corner, cells in (("gene", values), ("patient", values.T)):
        columns = {corner: [f"r{row}" for row in range(cells.shape[1])]}
        columns |= {f"c{at}": column for at, column in enumerate(cells)}
        _compare(f"table, a {corner} in each row", columns, ip.read_table, 0.5)


if __name__ == "__main__":
    main(links, layers, table)
