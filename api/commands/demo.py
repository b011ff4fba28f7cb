"""The main job, on the data that ship with Interplex."""

import textwrap
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

import click

import interplex as ip
from interplex.commands.common import examples, show
from interplex.core.program import program

AIRLINES, TUMOURS = "us-airlines", "tcga"
# It tells the demo's dataset from a user's own of the same name.
_MARK = "Made by interplex demo."

_SURPRISES = """
MATCH (a:Airport {dataset: $dataset})-[route]->(b:Airport)
WHERE route.p_binned IS NOT NULL
RETURN type(route) AS carrier, a.id AS from, b.id AS to, toInteger(route.distance) AS km,
       round(route.p_binned, 4) AS p
ORDER BY route.p_binned LIMIT 5
"""
_REGULATION = """
MATCH (gene:Gene {dataset: $dataset})-[link:GENE_MIRNA]-(mirna:Mirna)
RETURN gene.id AS gene, mirna.id AS mirna, round(link.weight, 3) AS nats, link.q_value AS q
ORDER BY link.weight DESC LIMIT 5
"""
_NEXT = (
    "list",
    f"compare {AIRLINES} --layer WN",
    f"predict {AIRLINES} --layer WN --top 5 --seed 1",
    f"test {AIRLINES} clustering --layer WN --fit binned",
    "query \"MATCH (:Airport {id: 'DEN'})-[r:WN]-(b) RETURN b.id, r.p ORDER BY r.p LIMIT 5\"",
    'query "MATCH (m:Mirna)-[:GENE_MIRNA]-() RETURN m.id, count(*) AS n ORDER BY n DESC LIMIT 5"',
)


@click.command(epilog=examples("demo"))
def demo() -> None:
    """Analyse US airline routes and breast-tumour expression, and store it all.

    What an earlier demo stored stays as it is, with all that you have added to it.
    """
    with ip.connect() as db:
        pages = [_airlines(db), _tumours(db)]
    _list("Reports, to open in a browser", map(str, pages))
    _list("Try next", (f"{program()} {line}" for line in _NEXT))
    _list("See the graph, and query it in Cypher", [f"{program()} explore {AIRLINES}"])


def _list(heading: str, lines: Iterable[str]) -> None:
    click.secho(f"\n{heading}", bold=True)
    click.echo("\n".join(f"  {line}" for line in lines))


def _store_once(db: "ip.Database", name: str, make: Callable[[], "ip.Network"]) -> None:
    """Make and save the demo's dataset, unless an earlier demo has."""
    if name not in set(db.datasets().name):
        network = make()
        report = network.report
        report.notes.append(_MARK)
        db.save(name, network.with_report(report))
    elif _MARK in db.read(name, lambda stored: stored.catalog.report.notes):
        click.echo(f"Using the stored {name!r}. To start afresh: {program()} drop {name}", err=True)
    else:
        raise ip.InputError(
            f"A dataset named {name!r} is stored, and it is not the demo's. Drop it, or set "
            "INTERPLEX_HOME to another folder for the demo."
        )


def _airlines(db: "ip.Database") -> Path:
    click.secho("US airlines: why do carriers fly the same routes?", bold=True)
    _store_once(db, AIRLINES, ip.datasets.us_airlines)
    if db.results(AIRLINES).empty:
        network = db.pull(AIRLINES)
        plain, spatial = ip.fit(network, "degree"), ip.fit(network, "binned")
        overlaps = ip.overlap(network, plain), ip.overlap(network, spatial)
        db.write(AIRLINES, plain, spatial, *overlaps, spatial.sample(10, seed=1))
    return _tell(db, AIRLINES, "The routes that size and distance explain least:", _SURPRISES)


def _tumours(db: "ip.Database") -> Path:
    click.secho("\nBreast tumours: which genes and miRNAs vary together?", bold=True)
    _store_once(db, TUMOURS, lambda: ip.infer(ip.datasets.tcga()))
    return _tell(db, TUMOURS, "The strongest links between a gene and a miRNA:", _REGULATION)


def _tell(db: "ip.Database", name: str, heading: str, query: str) -> Path:
    """Print a dataset's findings and a query's rows, and write its report."""
    from interplex.plots.report.findings import findings
    from interplex.plots.report.page import render
    from interplex.plots.viewer.saving import is_free, save_page
    from interplex.reporting import read_contents

    contents = read_contents(db, name)
    for finding in findings(contents):
        click.echo(textwrap.fill(finding, 100, initial_indent="- ", subsequent_indent="  "))
    click.echo(f"\n{heading}")
    show(db.query(query, dataset=name), as_json=False)
    paths = (Path(f"{name}.html" if n == 1 else f"{name}-{n}.html") for n in count(1))
    return save_page(next(filter(is_free, paths)), lambda: render(contents), False).resolve()


COMMANDS = [demo]
