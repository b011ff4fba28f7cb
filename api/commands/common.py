"""The options and the output that commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from interplex.core.network import Network
    from interplex.core.results import Result

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
seed_option = click.option("--seed", type=click.IntRange(0), help="Make the result repeatable.")
name_option = click.option("--name", help="The name to store the result under.")
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."
)
decimal_option = click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
sheet_option = click.option("--sheet", help="The sheet of a workbook.")
MERGE_RULES = click.Choice(["sum", "mean", "min", "max", "first", "last"])


def together(*options: Callable[..., Any]) -> Callable[..., Any]:
    """Make one decorator of several options, which keep their order in the help."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def only_set(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user has set, so that the others keep the Python call's defaults."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def numbers(_context: Any, _option: Any, text: str | None) -> list[float] | None:
    """Read an option such as 10,100,1000."""
    try:
        return None if text is None else [float(part) for part in text.rstrip(", ").split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of numbers such as 1,10,100.") from None


def count_or_numbers(context: Any, option: Any, text: str | None) -> int | list[float] | None:
    """One whole number is a count, and anything else a list."""
    return int(text) if text and text.strip().isdecimal() else numbers(context, option, text)


def named_path(entry: str) -> tuple[str, str]:
    """Cut [NAME=]PATH into its parts. A path that exists may hold the mark."""
    name, equals, path = entry.partition("=")
    return (name, path) if equals and not Path(entry).exists() else ("", entry)


def path_and_words(entry: str, most: int) -> tuple[str, ...]:
    """Cut PATH[:WORD]... into its parts. A path that exists, or a drive, may hold the mark."""
    if not most or ":" not in entry[2:] or Path(entry).exists():
        return (entry,)
    path, _, word = entry.rpartition(":")
    return *path_and_words(path, most - 1), word


def examples(*lines: str) -> str:
    """Make the end of a command's help."""
    return "\b\nExamples:\n" + "\n".join(f"  interplex {line}" for line in lines)


@contextmanager
def dask_client(scheduler: str | None) -> Iterator[Any]:
    """Connect to the cluster that `--scheduler` names, if it names one."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise click.ClickException("--scheduler needs the extra 'dask'.") from None
    with Client(scheduler) as client:
        yield client


def show(*things: "Result | Network | pd.DataFrame", as_json: bool) -> None:
    """Print results, networks or tables. As JSON, each takes one line."""
    for position, thing in enumerate(things):
        if as_json:
            click.echo(json.dumps(_plain(thing)))
        else:
            click.echo(("\n" if position else "") + _text(thing))


def _text(thing: Any) -> str:
    import pandas as pd

    if isinstance(thing, pd.DataFrame):
        return thing.to_string(index=False) if len(thing) else "(no rows)"
    return repr(thing)


def _plain(thing: Any) -> Any:
    import pandas as pd

    from interplex.core.network import Network

    if isinstance(thing, pd.DataFrame):
        # JSON has no NaN or infinity, so they become null.
        rows = thing.to_dict("records")
        return json.loads(json.dumps(rows, default=_builtin), parse_constant=lambda _: None)
    if isinstance(thing, Network):
        nodes = {kind: len(nodes) for kind, nodes in thing.kinds.items()}
        return {"nodes": nodes, "layers": _plain(thing.describe()), **vars(thing.report)}
    record = thing.record()
    frames = record.tables if record.tables or record.summary else thing.frames()
    head = {"analysis": record.analysis, "name": record.name, "layer": record.layer}
    [summary] = _plain(pd.DataFrame([head | record.summary]))
    return summary | {name: _plain(table) for name, table in frames.items()}


def _builtin(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
