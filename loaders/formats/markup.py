"""XML whose nodes and edges have declared attributes, as GraphML and GEXF do."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError
from interplex.core.ingest.columns import spare_name
from interplex.core.ingest.rows import ARROW_TEXT, Rows, groups, text_series
from interplex.loaders.formats.sections import typed
from interplex.loaders.text.files import File, check_cells, check_expansion

Texts = Sequence[str | None]
_NUMBERS = ("int", "integer", "long", "short", "byte", "float", "double", "bigdecimal")


@dataclass(frozen=True)
class Attribute:
    #: Blank for one that is not read.
    name: str
    type: str
    default: str | None


def attribute_type(declared: str) -> str:
    declared = declared.lower()
    return "number" if declared in _NUMBERS else "boolean" if declared == "boolean" else "text"


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the search for reference cycles, which would visit a growing tree again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Document:
    """A parsed file, whose elements are in the namespace of its root."""

    def __init__(self, file: File, data: bytes | None = None) -> None:
        """`data` stands for the file's own bytes, as when only its start is wanted."""
        self.file, data = file, file.data if data is None else data
        try:
            _refuse_entities(file, data)
            self.root = ElementTree.fromstring(data)
        except expat.ExpatError as error:
            raise file.error(error.lineno, f"bad XML: {expat.ErrorString(error.code)}.") from None
        except ElementTree.ParseError as error:
            cause = f"bad XML: {expat.ErrorString(error.code)}."
            raise file.error(error.position[0], cause) from None
        except InputError:
            raise
        except (LookupError, ValueError) as error:
            raise file.error(1, f"its encoding cannot be read: {error}.") from None
        self._namespace = self.root.tag[: self.root.tag.find("}") + 1]

    def tag(self, name: str) -> str:
        return self._namespace + name

    def all(self, name: str) -> list[ElementTree.Element]:
        return list(self.root.iter(self.tag(name)))

    def line(self, name: str, number: int) -> int:
        return _line(self.file, self.tag(name), number)

    def by_key(
        self, count: int, owners: np.ndarray, keys: Texts, values: Texts
    ) -> dict[str, pa.Array]:
        """A column for each key, from values that each belong to one of `count` elements."""
        encoded = pa.array(keys, ARROW_TEXT).dictionary_encode(null_encoding="encode")
        check_cells(self.file.name, len(encoded.dictionary) * count, len(self.file.data))
        texts, columns = pa.array(values, ARROW_TEXT).fill_null(""), {}
        places = groups(encoded.indices.to_numpy(), len(encoded.dictionary))
        for key, given in zip(encoded.dictionary.to_pylist(), places, strict=True):
            if key is not None:
                place = np.full(count, -1)
                place[owners[given]] = given
                columns[key] = texts.take(pa.array(place, mask=place < 0))
        return columns

    def rows(
        self,
        name: str,
        own: Mapping[str, Texts],
        attributes: Mapping[str, Attribute],
        values: Mapping[str, pa.Array],
    ) -> Rows:
        """A table of the elements of one name: their `own` XML attributes, and `values` by key."""
        columns = {role: pa.array(cells, ARROW_TEXT) for role, cells in own.items()}
        count, types = len(next(iter(columns.values()))), dict[str, str]()
        # Gephi has written weights under a key that it did not declare.
        undeclared = {key: Attribute(key, "text", None) for key in values if key not in attributes}
        known = {**attributes, **undeclared}
        read = {k: each for k, each in known.items() if each.name and (k in values or each.default)}
        check_cells(self.file.name, len(read) * count, len(self.file.data))
        defaults = sum(len(each.default or "") for each in read.values())
        check_expansion(self.file.name, defaults * count, len(self.file.data))
        for key, attribute in read.items():
            cells = values[key] if key in values else pa.nulls(count, ARROW_TEXT)
            cells = cells.fill_null(attribute.default) if attribute.default else cells
            heading, type = attribute.name, attribute.type
            if heading in types:
                # NetworkX declares one key for each type that an attribute has.
                cells = pc.coalesce(columns[heading], cells)
                type = type if type == types[heading] else "text"
            elif heading in columns:
                heading = spare_name(heading, columns)
            columns[heading], types[heading] = cells, type
        frame = pd.DataFrame({heading: text_series(cells) for heading, cells in columns.items()})
        finder = partial(_line, self.file, self.tag(name))
        return typed(Rows(frame, self.file.name, "line", decimal=".", find_line=finder), types)


def _refuse_entities(file: File, data: bytes) -> None:
    """Expat reads nothing from outside by itself, and without entities nothing can blow up."""
    parser = expat.ParserCreate()

    def refuse(*_: object) -> None:
        raise file.error(parser.CurrentLineNumber, "XML entities are refused.")

    def stop(*_: object) -> None:
        raise StopIteration

    # Entities can be declared only above the first element.
    parser.EntityDeclHandler, parser.StartElementHandler = refuse, stop
    with suppress(StopIteration):
        parser.Parse(data, True)


def _line(file: File, tag: str, number: int) -> int:
    """The line of one of the elements with a tag. ElementTree keeps none, so this parses again."""
    parser, lines = expat.ParserCreate(namespace_separator="}"), []

    def note(name: str, _: object) -> None:
        if name == tag.removeprefix("{"):
            lines.append(parser.CurrentLineNumber)

    parser.StartElementHandler = note
    parser.Parse(file.data, True)
    return lines[number]
