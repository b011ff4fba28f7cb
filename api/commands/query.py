"""`interplex query`."""

import json
from typing import TYPE_CHECKING, Any, TextIO

import click

import interplex as ip
from interplex.commands.common import examples, json_option, show

if TYPE_CHECKING:
    import pandas as pd


@click.command(
    epilog=examples(
        "query",
        "query layer_summary us-airlines",
        "query node_layers us-airlines id=ORD --csv",
        "query layer_changes trade before=1994 after=2006",
        "query 'MATCH (n:Airport) RETURN n.id AS id LIMIT $n' n=5",
    )
)
@click.argument("arguments", nargs=-1, metavar="[QUERY] [DATASET] [NAME=VALUE]...")
@click.option("--file", type=click.File(encoding="utf-8-sig"), help="Read the Cypher from a file.")
@click.option("--write", is_flag=True, help="Let the query change data.")
@click.option("--text", "print_text", is_flag=True, help="Print a named query, and do not run it.")
@click.option("--csv", "to_csv", is_flag=True, help="Print CSV.")
@json_option
def query(
    arguments: tuple[str, ...],
    file: TextIO | None,
    write: bool,
    print_text: bool,
    to_csv: bool,
    as_json: bool,
) -> None:
    """Run Cypher, or a named query. Without QUERY, list the named ones.

    DATASET is the parameter $dataset. In your own Cypher, a VALUE that is valid JSON is read as
    JSON, so write id='"7"' for the text 7.
    """
    import pandas as pd

    from interplex.cypher.queries.named import is_name, library, named

    if to_csv and as_json:
        raise click.UsageError("Choose --csv or --json.")
    text, *rest = [file.read(), *arguments] if file else arguments or [""]
    if print_text:
        click.echo(named(text).text, nl=False)
        return
    if text or file:
        with ip.connect() as db:
            table = db.query(text, _parameters(rest, is_name(text)), write=write)
    elif as_json or to_csv:
        listed = [(q.name, q.purpose, q.usage) for q in library().values()]
        table = pd.DataFrame(listed, columns=["name", "purpose", "parameters"])
    else:
        for one in library().values():
            click.echo(f"{one.name} {one.usage}\n    {one.purpose}")
        return
    if to_csv:
        click.echo(as_csv(table), nl=False)
    else:
        with pd.option_context("display.max_seq_items", None):
            show(table, as_json=as_json)


def as_csv(table: "pd.DataFrame") -> str:
    """A query's rows as CSV, in which no text can run as a formula."""
    texts = table.select_dtypes(["object", "string"]).map(_cell)
    guarded = table.copy()
    guarded[texts.columns] = texts
    return guarded.to_csv(header=list(map(_cell, table.columns)), index=False, lineterminator="\n")


def _parameters(arguments: list[str], as_text: bool) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for position, argument in enumerate(arguments):
        name, equals, value = argument.partition("=")
        if not equals and position > 0:
            raise click.UsageError(f"A parameter must be NAME=VALUE, not {argument!r}.")
        if not equals:
            name, value = "dataset", argument
        try:
            parameters[name] = value if as_text or name == "dataset" else json.loads(value)
        except ValueError:
            parameters[name] = value
    return parameters


def _cell(value: Any) -> Any:
    from interplex.loaders.formats.manifest import guard

    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return guard(value) if isinstance(value, str) else value


COMMANDS = [query]
