"""Matrix Market, through SciPy. Nodes are numbered from 1, as the file's rows are."""

import io
import re
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.ingest.draft import Draft, direction_of
from interplex.core.ingest.rows import ARROW_TEXT, Rows
from interplex.core.layer import DEFAULT_LAYER
from interplex.loaders.formats.matrices import matrix_draft
from interplex.loaders.formats.sections import numbered_nodes
from interplex.loaders.text.files import File, damaged

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# Network Repository writes the banner with one %.
_BANNER = r"\s*%+ ?MatrixMarket"
_HEADER = re.compile(
    _BANNER + r" +matrix +(coordinate|array) +(real|double|integer|pattern) +([\w-]+) *\n"
    r"(?:[ \t]*(?:%.*)?\n)*[ \t]*(\d{1,18})[ \t]+(\d{1,18})[ \t]*(\d{0,18})[ \t]*(?:\n|\Z)",
    re.I,
)
_NUMBER = r"(?i:[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan))"


def is_matrix_market(file: File) -> bool:
    return re.match(_BANNER, file.opening, re.I) is not None


def read_matrix_market(file: File, bipartite: bool = False) -> Draft:
    header = _header(file)
    symmetric, height, width = header[3].lower() == "symmetric", int(header[4]), int(header[5])
    line = _line_of_sizes(header)
    sources, targets = (numbered_nodes(file, size, line) for size in (height, width))
    bipartite = bipartite or height != width
    directed = direction_of(file.options.choices.directed, DEFAULT_LAYER)
    one_triangle = symmetric and not directed and not bipartite
    cells = read_entries(file, mirrored=not one_triangle)
    frame = pd.DataFrame({"row": cells.row, "column": cells.col, "weight": cells.data}, copy=False)
    rows = Rows(frame.set_axis(frame.index + 1), file.name, "entry")
    return matrix_draft(rows, sources, targets, bipartite, False if one_triangle else directed)


def read_entries(file: File, mirrored: bool = True) -> "coo_array":
    """The matrix. Unless `mirrored`, a symmetric list of entries keeps its one triangle.

    All is checked first, since SciPy reads 1,5 as 1, and crashes on sizes that do not fit.
    """
    from scipy.io import mmread
    from scipy.sparse import coo_array

    header = _header(file)
    layout, field, symmetry, *sizes = map(str.lower, header.groups())
    height, width = map(int, sizes[:2])
    line = _line_of_sizes(header)
    if symmetry != "general" and height != width:
        raise file.error(line, f"a {symmetry} matrix must be square.")
    body = file.text[header.end() :].rstrip() + "\n"
    if field != "pattern" or len(body[:200].lstrip().partition("\n")[0].split()) > 2:
        # Read as integers or as a pattern, the numbers that are there would be cut in silence.
        field = "real"
    if layout == "array":
        _check_lines(file, body, line + 1, {"a number": _NUMBER})
        triangle = height * (height + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        count = height * width if symmetry == "general" else triangle
        fits = len(body.split()) == count
    else:
        parts = {"a row": "[0-9]+", "a column": "[0-9]+"}
        _check_lines(
            file, body, line + 1, parts | ({"a number": _NUMBER} if field == "real" else {})
        )
        # SciPy counts the entries too, but first sets memory aside for all that are promised.
        count = int(sizes[2] or 0)
        fits = count <= body.count("\n")
        symmetry = symmetry if mirrored else "general"
    if not fits:
        raise file.error(line, f"the file is too short or too long for its {count:,} entries.")
    if body.isspace() and not count:
        return coo_array((height, width))
    # Empty comments keep the line numbers in SciPy's messages.
    top = f"%%MatrixMarket matrix {layout} {field} {symmetry}\n" + "%\n" * (line - 2)
    with damaged(file.name, "Matrix Market file"):
        return coo_array(mmread(io.BytesIO(f"{top}{' '.join(sizes)}\n{body}".encode())))


def _header(file: File) -> re.Match[str]:
    header = _HEADER.match(file.text)
    if header is None:
        cause = "expected a Matrix Market banner for real numbers or a pattern, and then the sizes."
        raise file.error(1, cause)
    return header


def _line_of_sizes(header: re.Match[str]) -> int:
    return header[0].rstrip().count("\n") + 1


def _check_lines(file: File, body: str, first: int, parts: dict[str, str]) -> None:
    """Refuse a line that is neither blank nor made of these patterns, which go by their names."""
    entry = r"[ \t]+".join(parts.values())
    line = rf"[ \t]*(?:{entry}[ \t]*)?\n"
    text = pa.array([body], ARROW_TEXT)
    if not pc.match_substring_regex(text, rf"\A(?:{line})*\z")[0].as_py():
        wrong = next(re.finditer(rf"(?m)^(?!{line}).*", body))
        cause = f"expected only {', '.join(parts)}, but found {wrong[0][:80]!r}."
        raise file.error(first + body.count("\n", 0, wrong.start()), cause)
