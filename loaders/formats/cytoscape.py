"""Cytoscape's SIF and its table of edges. The type of an interaction is its layer."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError
from interplex.core.ingest.columns import LINK_ROLES, Naming, find_roles, name_links
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.rows import (
    ARROW_TEXT,
    Rows,
    as_text,
    encode,
    groups,
    text_series,
    texts_of,
)
from interplex.core.report import Report
from interplex.loaders.formats.graphs import with_own_columns
from interplex.loaders.text.files import File, check_expansion

_ROLES = ("source", "target")


def read_sif(file: File, with_nodes: bool = True) -> Draft:
    """Each line has a lone node, or a source, a type of interaction and one or more targets."""
    lines = pc.utf8_trim_whitespace(
        pc.split_pattern(pa.array([file.text], ARROW_TEXT), "\n").values
    )
    filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
    filled = filled[~pc.starts_with(lines, "# ").to_numpy(zero_copy_only=False)[filled]]
    if not len(filled):
        raise InputError(f"{file.name} is empty.")
    lines = lines.take(filled)
    # Names may hold spaces only in a file that has tabs.
    tabs = pc.any(pc.match_substring(lines, "\t")).as_py()
    split = pc.split_pattern(lines, "\t") if tabs else pc.ascii_split_whitespace(lines)
    used = pc.binary_length(split.values).to_numpy() > 0
    line, words = split.value_parent_indices().to_numpy()[used], split.values.filter(used)
    counts = np.bincount(line)
    if (counts == 2).any():
        cause = "a line of SIF has one node, or a source, a type and targets. This has two words."
        raise file.error(filled[(counts == 2).argmax()] + 1, cause)
    starts = np.cumsum(counts) - counts
    targets = np.flatnonzero(np.arange(len(words)) - starts[line] > 1)
    sources, numbers = starts[line[targets]], pd.Index(filled[line[targets]] + 1)
    lengths = pc.binary_length(words).to_numpy()
    check_expansion(file.name, (lengths[sources] + lengths[sources + 1]).sum(), len(file.text))
    places = {"source": sources, "target": targets, "layer": sources + 1}
    links = pd.DataFrame({role: text_series(words.take(at)) for role, at in places.items()})
    first = links.head(1).to_numpy().ravel()
    header = file.options.header
    if header is None:
        header = set(_ROLES) <= find_roles(first, LINK_ROLES, {}).keys()
    links = links.set_axis(numbers).iloc[int(header) :]
    draft = Draft([Rows(links, file.name, "line", raw=True)], open_ended=with_nodes)
    if with_nodes and (lone := np.flatnonzero(counts == 1)).size:
        ids = text_series(words.take(starts[lone]), pd.Index(filled[lone] + 1))
        draft.nodes = [Rows(ids.to_frame("id"), file.name, "line", raw=True)]
    return draft


def is_edge_table(names: Collection[str]) -> bool:
    return "interaction" in names and ("shared name" in names or {"name", "SUID"} <= set(names))


def edge_table_rows(rows: Rows, naming: Naming, report: Report) -> Rows:
    """Cytoscape exports an edge's endpoints only within its name, as in "TP53 (pp) MDM2"."""
    found = find_roles(rows.frame, LINK_ROLES, naming)
    if not set(_ROLES) <= found.keys():
        names = texts_of(rows, "shared name" if "shared name" in rows.frame else "name")
        [codes], interactions = encode([rows], "interaction")
        sides = []
        for interaction, chosen in zip(interactions, groups(codes, len(interactions)), strict=True):
            parts = pc.split_pattern(as_text(names[chosen]), f" ({interaction}) ")
            if (wrong := chosen[pc.list_value_length(parts).to_numpy() != 2]).size:
                cause = f"the name {names[wrong[0]]!r} is not 'source (interaction) target'."
                raise rows.error(wrong[0], cause)
            index = rows.frame.index[chosen]
            sides.append(
                pd.DataFrame(
                    {
                        role: text_series(pc.list_element(parts, at), index)
                        for at, role in enumerate(_ROLES)
                    }
                )
            )
        both = pd.concat(sides).reindex(rows.frame.index) if sides else dict.fromkeys(_ROLES, "")
        rows = rows.holding(with_own_columns(rows.frame, **both))
    # These only repeat the endpoints and the layer, or belong to Cytoscape's session.
    own = ["SUID", "selected", "name", "shared name", "shared interaction"]
    rows = rows.holding(rows.frame.drop(columns=own, errors="ignore"))
    return name_links(
        rows, naming if "layer" in found else {"layer": "interaction", **naming}, report
    )
