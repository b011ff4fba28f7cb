"""Numbers as people and spreadsheets write them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError
from interplex.core.ingest.long_numbers import has_long
from interplex.core.ingest.rows import ARROW_TEXT, Rows, as_text, text_series

MISSING = ("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "Null", "\\N")
DECIMAL_HINT = "Name the decimal mark with decimal=',' or decimal='.' (--decimal)."
_STYLES = {
    mark: rf"(?i)^[+-]?((([1-9]\d{{0,2}}(\{other}\d{{3}})+|[1-9]\d?(\{other}\d\d)+\{other}\d{{3}}"
    rf"|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?|inf|infinity)$"
    for mark, other in (".,", ",.")
}
# Numbers that lose nothing by conversion, unlike 007, +44 or a 20-digit account number.
_PLAIN = r"^-?(0|[1-9]\d{0,14}|[1-9]\d{0,2}([.\x{a0}\x{202f}]\d{3}){1,4})"
_PLAIN += r"(\.\d+([eE][+-]?\d+)?|e[+-]\d+)?$"
_TEXT_COLUMNS = {"name", "label", "nodelabel", "code", "ticker", "symbol", "chromosome"}


def parse_numbers(
    cells: pa.ChunkedArray, where: Callable[[int], str], decimal: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the values, NaN where there is none, and the positions of cells that are no number.

    Unless `decimal` names it, the decimal mark is the one that all the cells together show.
    """
    if decimal != ",":
        try:
            return cells.cast(pa.float64()).to_numpy(), np.empty(0, int)
        except pa.ArrowInvalid:
            pass
    written = pc.utf8_trim_whitespace(cells)
    missing = pc.is_in(written, pa.array(MISSING, ARROW_TEXT)).to_numpy()
    cells = pc.replace_substring(written, "−", "-")
    cells = pc.replace_substring_regex(cells, r"^(-?)[$€£¥₹]\pZ?|\pZ?[$€£¥₹]$", r"\1")
    spaced = pc.match_substring_regex(cells, r"^[+-]?\d{1,3}([\pZ'’]\d{3})+([.,]\d*)?$")
    if pc.any(spaced).as_py():
        cells = pc.if_else(spaced, pc.replace_substring_regex(cells, r"[\pZ'’]", ""), cells)
    fits = {
        mark: pc.match_substring_regex(cells, _STYLES[mark]).to_numpy() for mark in decimal or ".,"
    }
    if decimal is None:
        decimal = "," if fits[","].sum() > fits["."].sum() else "."
        unsure = fits["."] & fits[","] & pc.match_substring(cells, ",").to_numpy()
        if unsure.any() and fits[","].sum() == fits["."].sum():
            at = int(unsure.argmax())
            raise InputError(
                f"{where(at)}: the comma in {written[at].as_py()!r} may mark decimals or "
                f"thousands. {DECIMAL_HINT}"
            )
    cells = pc.replace_substring(cells, "," if decimal == "." else ".", "")
    cells = pc.if_else(fits[decimal], pc.replace_substring(cells, ",", "."), None)
    return cells.cast(pa.float64()).to_numpy(), np.flatnonzero(~fits[decimal] & ~missing)


def column_numbers(rows: Rows, name: str) -> tuple[np.ndarray, np.ndarray]:
    """`parse_numbers` for a column of any type."""
    column = rows.frame[name]
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan), np.empty(0, int)
    return parse_numbers(as_text(column), rows.where, rows.decimal)


def user_columns(rows: Rows, taken: tuple[str, ...]) -> pd.DataFrame:
    """The columns other than those `taken`, with a default index. Raw text is given its type."""
    frame = rows.frame[[name for name in rows.frame if name not in taken]].reset_index(drop=True)
    if rows.raw:
        for name in frame:
            if isinstance(frame[name].dtype, pd.StringDtype):
                frame[name] = _typed(rows, name)
    # Beside a table or a layer that lacks the column, plain integers would become floats.
    plain = frame.select_dtypes([np.int64, np.uint64])
    nullable = {"i": "Int64", "u": "UInt64"}
    long = {name: nullable[own.dtype.kind] for name, own in plain.items() if has_long(own)}
    return frame.astype(long) if long else frame


def _typed(rows: Rows, name: str) -> pd.Series | np.ndarray:
    cells = pc.utf8_trim_whitespace(as_text(rows.frame[name]))
    distinct = pc.unique(cells.slice(0, 1000))
    text = text_series(pc.if_else(pc.equal(cells, ""), None, cells))
    if name.casefold() in _TEXT_COLUMNS:
        return text
    if distinct.to_pylist() and {*pc.utf8_lower(distinct).to_pylist()} <= {"true", "false"}:
        lower = text.str.lower()
        return lower == "true" if lower.isin(["true", "false"]).all() else text
    if not _numeric(distinct) or not _numeric(cells):
        return text
    try:
        values, bad = parse_numbers(cells, rows.where, rows.decimal)
    except InputError:
        return text
    if len(bad) or np.isnan(values).all():
        return text
    whole = pc.all(pc.match_substring_regex(cells, r"^-?\d+$")).as_py()
    return values.astype(np.int64) if whole else values


def _numeric(cells: pa.ChunkedArray) -> bool:
    plain = pc.match_substring_regex(pc.replace_substring(cells, ",", "."), _PLAIN)
    return pc.all(
        pc.or_(plain, pc.is_in(cells, pa.array(MISSING, ARROW_TEXT))), min_count=0
    ).as_py()
