"""The files and options of the commands that infer a network from tables of samples."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import interplex as ip
from interplex.commands.common import (
    MERGE_RULES,
    count_or_numbers,
    dask_client,
    decimal_option,
    json_option,
    named_path,
    only_set,
    path_and_words,
    sheet_option,
    show,
    together,
)

if TYPE_CHECKING:
    import pandas as pd

_OF_TABLES = ("orient", "index", "header", "ignore")
_READING = (*_OF_TABLES, "duplicates", "field", "dayfirst", "decimal", "encoding", "sheet")
_SEVERAL_COLUMNS = ("adjust", "traits")


def _rule(flag: str, kind: click.ParamType, help: str) -> Callable[..., Any]:
    """An option that takes one value, or LAYER=VALUE as often as needed."""

    def parse(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        values = {}
        for layer, _, text in (entry.rpartition("=") for entry in given):
            noise = flag == "--threshold" and text == "noise"
            values[layer] = text if noise else kind.convert(text, option, context)
        if "" in values and len(given) > 1:
            raise click.BadParameter("Give one value, or LAYER=VALUE for each layer.")
        return values.get("", values or None)

    metavar = f"[LAYER=]{'N' if kind is click.INT else 'X'}"
    return click.option(flag, multiple=True, callback=parse, metavar=metavar, help=help)


rule_options = together(
    _rule("--fdr", click.FLOAT, "The false discovery rate (Benjamini-Hochberg)."),
    _rule("--bonferroni", click.FLOAT, "The chance of any false discovery."),
    _rule("--threshold", click.FLOAT, "Keep estimates above this, or above 'noise'."),
    _rule("--top", click.INT, "Keep the strongest links."),
    _rule("--density", click.FLOAT, "Keep this share of the pairs."),
    _rule("--per-node", click.INT, "Keep links among either end's strongest."),
    _rule("--sign", click.INT, "Rank only pairs that rise together (1) or move apart (-1)."),
)
bin_options = together(
    click.option(
        "--bins",
        metavar="N|A,B,...",
        callback=count_or_numbers,
        help="How many bins, or the edges between them. [default: from the number of samples]",
    ),
    click.option("--binning", type=click.Choice(["frequency", "width", "none"])),
)
reading_options = together(
    click.argument("dataset"),
    click.argument("files", nargs=-1, required=True, metavar="[KIND=]FILE..."),
    click.option("--prices", is_flag=True, help="The files hold prices: use their returns."),
    click.option("--log-returns", is_flag=True, help="Use logarithmic returns."),
    click.option("--remove-market", is_flag=True, help="Take out the mean return of all series."),
    click.option("--market", metavar="SERIES", help="Take out the return of this series."),
    click.option("--drop-splits", is_flag=True, help="Drop jumps that look like splits."),
    click.option("--all-columns", is_flag=True, help="Every column of the prices is a series."),
    click.option(
        "--orient",
        type=click.Choice(["samples", "variables"]),
        help="What the files' rows are, where they do not show it.",
    ),
    click.option("--index", metavar="COLUMN", help="The column of row labels."),
    click.option("--no-index", is_flag=True, help="The rows have no labels."),
    click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    click.option("--field", metavar="NAME", help="The measure to take, where there are several."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="A column that is no measure."),
    click.option("--dayfirst/--monthfirst", default=None, help="How to read 01/02/2024."),
    click.option("--duplicates", type=MERGE_RULES, help="How to merge repeated labels."),
    decimal_option,
    click.option("--encoding", help="[default: utf-8]"),
    sheet_option,
    json_option,
)
study_options = together(
    click.option(
        "--adjust",
        multiple=True,
        metavar="FILE[:COLUMN,...]",
        help="Labels and numbers of the samples to allow for; or a column of obs, or 'depth'.",
    ),
    click.option("--no-adjust", is_flag=True, help="Do not allow for depth in counts."),
    click.option(
        "--serial/--no-serial",
        default=None,
        help="Whether the rows are a time series. [default: if dated, or with --prices]",
    ),
    click.option("--between", multiple=True, metavar="KIND:KIND", help="Only these layers."),
    click.option("--split", metavar="FILE[:COLUMN]", help="Labels that sort variables into kinds."),
    click.option("--nodes", multiple=True, metavar="[KIND=]FILE", help="Variables' attributes."),
    reading_options,
    click.option("--replace", is_flag=True, help="Replace a dataset of the same name."),
)


def store_network(analysis: str, dataset: str, replace: bool, as_json: bool, **given: Any) -> None:
    """Read the files, call `ip.<analysis>`, and store and print its network."""
    scheduler = given.pop("scheduler", None)
    tables, options, notes = _read_study(**given)
    with ip.connect() as db:
        if not replace and dataset in set(db.datasets()["name"]):
            raise ip.InputError(f"A dataset named {dataset!r} exists. Add --replace to replace it.")
        with dask_client(scheduler) as client:
            on_cluster = {} if client is None else {"client": client}
            network = getattr(ip, analysis)(tables, **on_cluster, **options)
        report = network.report
        report.notes += notes
        report.method["files"] = list(given["files"])
        network = network.with_report(report)
        db.save(dataset, network, replace=replace)
    if not as_json:
        click.echo(f"Stored {dataset!r}.")
    show(network, as_json=as_json)


def read_tables(**given: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the tables and the analysis's other arguments, and print the notes on what was read."""
    tables, options, notes = _read_study(**given)
    for note in notes:
        click.echo(note, err=True)
    return tables, options


def _read_study(
    files: tuple[str, ...],
    prices: bool,
    log_returns: bool,
    remove_market: bool,
    market: str | None,
    drop_splits: bool,
    **given: Any,
) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """Give the tables, the analysis's other arguments, and notes on what was read."""
    options = only_set(given)
    if not prices and (
        log_returns or remove_market or market or drop_splits or given["all_columns"]
    ):
        raise click.UsageError("Options for returns need --prices.")
    for flag, name in (("no_index", "index"), ("all_columns", "field"), ("no_adjust", "adjust")):
        if options.pop(flag, False):
            if name in options:
                raise click.UsageError(f"Give --{name} or --{flag.replace('_', '-')}, not both.")
            options[name] = False
    reading = {name: options.pop(name) for name in _READING if name in options}
    if prices and (wrong := [name for name in _OF_TABLES if name in reading]):
        raise click.UsageError(f"--prices takes no --{wrong[0]}.")
    if "ignore" in reading:
        reading["ignore"] = list(filter(None, reading["ignore"]))
    tables, notes = _tables(files, prices, reading)
    if prices:
        splits = "drop" if drop_splits else "keep"
        tables = _returns(
            tables, notes, log=log_returns, remove_market=market or remove_market, splits=splits
        )
    annotated = any(hasattr(table, "obs_names") for table in tables.values())
    return (
        tables,
        options | _side_files(options, reading.get("encoding", "utf-8"), annotated),
        notes,
    )


def _tables(
    files: tuple[str, ...], prices: bool, reading: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    from interplex.loaders.samples.cells import holds_cells

    paths: dict[str, list[str]] = {}
    for kind, path in map(named_path, files):
        default = "stock" if prices else Path(path).name.partition(".")[0]
        paths.setdefault(kind or default, []).append(path)
    tables: dict[str, Any] = {}
    notes = []
    for kind, own in paths.items():
        if not prices and len(own) > 1:
            raise click.UsageError(f"Each table needs a kind of its own, but {own} are {kind!r}.")
        if not prices and holds_cells(own[0]):
            tables[kind] = ip.read_cells(own[0])
        else:
            tables[kind] = (ip.read_prices if prices else ip.read_table)(*own, **reading)
            notes += tables[kind].attrs.get("report", "").splitlines()
    return tables, notes


def _returns(prices: dict[str, Any], notes: list[str], **options: Any) -> dict[str, Any]:
    """All kinds share one calendar and one market."""
    import pandas as pd

    from interplex.core.errors import InterplexWarning

    with warnings.catch_warnings(action="ignore", category=InterplexWarning):
        changes = ip.returns(pd.concat(prices.values(), axis=1, sort=False), **options)
    notes += changes.attrs.get("report", "").replace("splits='drop'", "--drop-splits").splitlines()
    notes.append(f"The prices became returns, with {options}.")
    parts = {kind: changes.filter(items=table.columns) for kind, table in prices.items()}
    return {kind: part for kind, part in parts.items() if part.shape[1]}


def _side_files(options: dict[str, Any], encoding: str, annotated: bool) -> dict[str, Any]:
    """The options that name further files, as the analysis takes them."""
    from interplex.loaders.edge_lists import read_attributes

    def columns(entry: str, flag: str) -> "pd.DataFrame | str":
        path, listed = (*path_and_words(entry, 1), "")[:2]
        if (annotated or (flag, entry) == ("adjust", "depth")) and not Path(path).is_file():
            return entry
        return _columns(read_attributes(path, encoding).set_index("id"), path, listed, flag)

    read: dict[str, Any] = {}
    if "between" in options:
        read["between"] = [entry.split(":") for entry in options["between"]]
    if "regulators" in options:
        read["regulators"] = ip.read_list(options["regulators"], encoding=encoding)
    if "pairs" in options:
        read["pairs"] = ip.read_network(
            options["pairs"], directed=True, duplicates="first", encoding=encoding
        )
    read |= {name: columns(options[name], name) for name in ("by", "split") if name in options}
    for name in filter(options.get, _SEVERAL_COLUMNS):
        read[name] = [columns(entry, name) for entry in options[name]]
    if "nodes" in options:
        named = dict(map(named_path, options["nodes"]))
        if len(named) < len(options["nodes"]):
            raise click.UsageError("Give --nodes once, or once for each kind as KIND=FILE.")
        read["nodes"] = {kind or None: read_attributes(p, encoding) for kind, p in named.items()}
    return read


def _columns(table: "pd.DataFrame", path: str, listed: str, flag: str) -> "pd.DataFrame":
    from interplex.core.errors import InputError, not_found, some

    if not listed and table.shape[1] != 1 and flag not in _SEVERAL_COLUMNS:
        raise InputError(f"Name the labels as --{flag} {path}:COLUMN. It has {some(table, 10)}.")
    names = [listed] if listed in table else listed.split(",") if listed else list(table)
    if unknown := [name for name in names if name not in table]:
        raise not_found(f"column of {path}", unknown[0], list(table))
    return table[names]
