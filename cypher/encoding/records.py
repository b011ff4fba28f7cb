"""A result's record as bytes, whatever order its nodes and links come back in."""

import hashlib
from importlib.metadata import version
from typing import Any

import numpy as np

from interplex.core.layer import Layer
from interplex.core.results import Columns, ExtraLinks, LinkValues, NodeValues, Record
from interplex.cypher.encoding.format_1 import renamed_record
from interplex.cypher.encoding.packing import pack, unpack
from interplex.cypher.transactions.reader import FORMAT

VERSION = version("interplex")


def layers_of(record: Record) -> list[Layer]:
    """The layers that a record rests on: its inputs, and any others that it gives values to."""
    parts: tuple[LinkValues | ExtraLinks, ...] = (*record.link_values, *record.extra_links)
    layers = [*record.inputs, *(part.layer for part in parts)]
    return list({tuple(identity(layer)): layer for layer in layers}.values())


def identity(layer: Layer) -> list[Any]:
    return [layer.name, layer.fingerprint, layer.selection]


def digest(record: Record) -> str:
    """A hash that two fits share only if they are the same ensemble."""
    hashed = hashlib.sha256(repr([record.analysis, *map(identity, record.inputs)]).encode())
    for name, values in sorted(record.state.items()):
        array = np.asarray(values)
        hashed.update(name.encode())
        hashed.update(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())
    if not record.state:
        hashed.update(repr([record.summary, record.options]).encode())
    return hashed.hexdigest()[:32]


def take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def _without_outsiders(part: NodeValues, record: Record) -> tuple[np.ndarray, Columns]:
    """The nodes' hashes and values. One more row of values may stand for all the nodes left out.

    Among hundreds of layers, the nodes outside each would outweigh everything else.
    """
    nodes, columns = part.nodes, part.columns
    layer = next((one for one in record.inputs if one.name == part.layer), None)
    numeric = all(values.dtype.kind == "f" for values in columns.values())
    if layer is None or nodes not in layer.node_sets or not (numeric and columns and len(nodes)):
        return nodes.id_hashes, columns
    outsider = layer.degrees[nodes.kind].argmin()
    differ = [~np.isclose(v, v[outsider], 0, 0, equal_nan=True) for v in columns.values()]
    rows = np.flatnonzero(np.any(differ, axis=0))
    return nodes.id_hashes[rows], take(columns, np.append(rows, outsider))


def pack_record(record: Record) -> bytes:
    places = {tuple(identity(layer)): place for place, layer in enumerate(layers_of(record))}

    def place(layer: Layer) -> int:
        return places[tuple(identity(layer))]

    return pack(
        {
            "version": VERSION,
            "format": FORMAT,
            "inputs": [place(layer) for layer in record.inputs],
            "summary": record.summary,
            "options": record.options,
            "tables": record.tables,
            "state": record.state,
            "nodes": [
                [part.nodes.kind, *_without_outsiders(part, record), part.layer]
                for part in record.node_values
            ],
            "links": [
                [place(part.layer), take(part.columns, part.layer.link_order()), part.also_by_name]
                for part in record.link_values
            ],
            "extra": [
                [
                    part.type,
                    place(part.layer),
                    part.layer.sources.hash_ranks[part.source],
                    part.layer.targets.hash_ranks[part.target],
                    part.columns,
                ]
                for part in record.extra_links
            ],
        }
    )


def unpack_record(analysis: str, packed: bytes) -> dict[str, Any]:
    plain = unpack(packed)
    return plain if "format" in plain else renamed_record(analysis, plain)
