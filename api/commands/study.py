"""The files that `infer` and `differential` read, and the options that name them."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import interplex as ip
from interplex.commands.common import (
    MERGE_RULES,
    decimal_option,
    named_path,
    path_and_words,
    sheet_option,
    together,
)

if TYPE_CHECKING:
    import pandas as pd

_READING = ("orient", "duplicates", "decimal", "encoding", "sheet")
study_options = together(
    click.argument("dataset"),
    click.argument("files", nargs=-1, required=True, metavar="[KIND=]FILE..."),
    click.option("--between", multiple=True, metavar="KIND:KIND", help="Only these layers."),
    click.option("--regulators", metavar="FILE", help="Only pairs with an end in this list."),
    click.option("--split", metavar="FILE[:COLUMN]", help="Labels that sort variables into kinds."),
    click.option("--by", metavar="FILE[:COLUMN]", help="Labels that sort samples into groups."),
    click.option("--group", "groups", multiple=True, metavar="LABEL", help="Only these groups."),
    click.option("--nodes", multiple=True, metavar="[KIND=]FILE", help="Variables' attributes."),
    click.option("--prices", is_flag=True, help="The files hold prices: use their returns."),
    click.option("--log-returns", is_flag=True, help="Use logarithmic returns."),
    click.option("--remove-market", is_flag=True, help="Take out the mean return of all series."),
    click.option("--market", metavar="SERIES", help="Take out the return of this series."),
    click.option("--drop-splits", is_flag=True, help="Drop jumps that look like splits."),
    click.option(
        "--orient",
        type=click.Choice(["samples", "variables"]),
        help="What the files' rows are, where they do not show it.",
    ),
    click.option("--duplicates", type=MERGE_RULES, help="How to merge repeated labels."),
    decimal_option,
    click.option("--encoding", help="[default: utf-8]"),
    sheet_option,
)


def read_study(
    files: tuple[str, ...],
    prices: bool,
    log_returns: bool,
    remove_market: bool,
    market: str | None,
    drop_splits: bool,
    **given: Any,
) -> tuple[dict[str, "pd.DataFrame"], dict[str, Any], list[str]]:
    """Give the tables, the analysis's other arguments, and notes on what was read."""
    from interplex.loaders.edge_lists import read_attributes

    options = {name: value for name, value in given.items() if value not in (None, ())}
    reading = {name: options.pop(name) for name in _READING if name in options}
    text = {"encoding": reading.get("encoding", "utf-8")}
    if not prices and (log_returns or remove_market or market or drop_splits):
        raise click.UsageError("Options for returns need --prices.")
    if prices and {"orient", "duplicates"} & reading.keys():
        raise click.UsageError("--prices takes neither --orient nor --duplicates.")
    paths: dict[str, list[str]] = {}
    for kind, path in map(named_path, files):
        default = "stock" if prices else Path(path).name.partition(".")[0]
        paths.setdefault(kind or default, []).append(path)
    tables, notes = {}, []
    for kind, own in paths.items():
        if not prices and len(own) > 1:
            raise click.UsageError(f"Each table needs a kind of its own, but {own} are {kind!r}.")
        tables[kind] = (ip.read_prices if prices else ip.read_table)(*own, **reading)
        notes += tables[kind].attrs.get("report", "").splitlines()
    if prices:
        splits = "drop" if drop_splits else "keep"
        tables = _returns(
            tables, notes, log=log_returns, remove_market=market or remove_market, splits=splits
        )
    if "between" in options:
        options["between"] = [entry.split(":") for entry in options["between"]]
    if "regulators" in options:
        options["regulators"] = ip.read_list(options["regulators"], **text)
    for name in ("by", "split"):
        if name in options:
            options[name] = _labels(options[name], f"--{name}", **text)
    if "nodes" in options:
        named = dict(map(named_path, options["nodes"]))
        if len(named) < len(options["nodes"]):
            raise click.UsageError("Give --nodes once, or once for each kind as KIND=FILE.")
        options["nodes"] = {
            kind or None: read_attributes(path, **text) for kind, path in named.items()
        }
    return tables, options, notes


def _returns(prices: dict[str, Any], notes: list[str], **options: Any) -> dict[str, Any]:
    """All kinds share one calendar and one market."""
    import pandas as pd

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        changes = ip.returns(pd.concat(prices.values(), axis=1, sort=False), **options)
    notes += changes.attrs.get("report", "").replace("splits='drop'", "--drop-splits").splitlines()
    parts = {kind: changes.filter(items=table.columns) for kind, table in prices.items()}
    return {kind: part for kind, part in parts.items() if part.shape[1]}


def _labels(entry: str, flag: str, encoding: str) -> "pd.Series":
    from interplex.core.errors import InputError, not_found, some
    from interplex.loaders.edge_lists import read_attributes

    path, column = (*path_and_words(entry, 1), "")[:2]
    table = read_attributes(path, encoding).set_index("id")
    if column and column not in table:
        raise not_found(f"column of {path}", column, list(table))
    if not column and table.shape[1] != 1:
        raise InputError(f"Name the labels as {flag} {path}:COLUMN. It has {some(table, 10)}.")
    return table[column or table.columns[0]]
