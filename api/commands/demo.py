"""The main job, on the data that ship with Interplex."""

from typing import TYPE_CHECKING

import click

import interplex as ip
from interplex.commands.common import examples, show

if TYPE_CHECKING:
    from interplex.database import Database

AIRLINES, TUMOURS = "us-airlines", "tcga"
# It marks a dataset as the demo's, so that a user's own dataset of the same name is never replaced.
_MARK = "Made by interplex demo."

_OVERLAP = """
MATCH (:Dataset {name: $dataset})-[:HAS_RESULT]->(plain:Result {name: 'overlap_degree'})
MATCH (:Dataset {name: $dataset})-[:HAS_RESULT]->(spatial:Result {name: 'overlap_binned'})
RETURN spatial.observed AS observed, plain.expected AS by_degrees, spatial.expected AS by_distance
"""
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
    f"predict {AIRLINES} --layer WN --fit binned --top 5",
    f"test {AIRLINES} clustering --layer WN --fit binned",
    "query \"MATCH (:Airport {id: 'DEN'})-[r:WN]-(b) RETURN b.id, r.p ORDER BY r.p LIMIT 5\"",
    'query "MATCH (m:Mirna)-[:GENE_MIRNA]-() RETURN m.id, count(*) AS n ORDER BY n DESC LIMIT 5"',
)


@click.command(epilog=examples("demo"))
def demo() -> None:
    """Analyse US airline routes and breast-tumour expression, and store it all."""
    with ip.connect() as db:
        _airlines(db)
        _tumours(db)
        pages = [ip.report(db, name).resolve() for name in (AIRLINES, TUMOURS)]
    click.secho("\nReports, to open in a browser", bold=True)
    click.echo("\n".join(f"  {page}" for page in pages))
    click.secho("\nTry next", bold=True)
    click.echo("\n".join(f"  interplex {line}" for line in _NEXT))


def _save(db: "Database", name: str, network: "ip.Network") -> None:
    network.report.notes.append(_MARK)
    exists = name in set(db.datasets().name)
    if exists and not _is_ours(db, name):
        raise ip.InputError(
            f"A dataset named {name!r} is stored, and it is not the demo's. Drop it, or set "
            "INTERPLEX_HOME to another folder for the demo."
        )
    db.save(name, network, replace=exists)


def _is_ours(db: "Database", name: str) -> bool:
    with db.snapshot(name) as stored:
        return _MARK in stored.catalog.report.notes


def _airlines(db: "Database") -> None:
    network = ip.datasets.us_airlines()
    click.secho(
        f"US airlines: {len(network.layers)} carriers, {len(network.links):,} routes", bold=True
    )
    _save(db, AIRLINES, network)
    plain, spatial = ip.fit(network, "degree"), ip.fit(network, "binned")
    overlaps = ip.overlap(network, plain), ip.overlap(network, spatial)
    db.write(AIRLINES, plain, spatial, *overlaps, spatial.sample(10, seed=1))

    observed, by_degrees, by_distance = db.query(_OVERLAP, dataset=AIRLINES).iloc[0]
    excess = observed - by_degrees
    share = (by_distance - by_degrees) / excess
    click.echo(
        f"Two carriers fly the same route {observed:,.0f} times. Airport sizes alone lead one to "
        f"expect {by_degrees:,.0f},\nand sizes with distance {by_distance:,.0f}. So of the "
        f"{excess:,.0f} that sizes leave over, distance explains {min(share, 1):.0%}.\n\n"
        "The routes that size and distance explain least:"
    )
    show(db.query(_SURPRISES, dataset=AIRLINES), as_json=False)


def _tumours(db: "Database") -> None:
    tables = ip.datasets.tcga()
    (patients, genes), mirnas = tables["gene"].shape, tables["mirna"].shape[1]
    click.secho(f"\nBreast tumours: {genes} genes, {mirnas} miRNAs, {patients} patients", bold=True)
    network = ip.infer(tables)
    click.echo(network.report)
    _save(db, TUMOURS, network)
    click.echo("\nThe strongest links between a gene and a miRNA:")
    show(db.query(_REGULATION, dataset=TUMOURS), as_json=False)


COMMANDS = [demo]
