"""Files, compressed or not, and archives of them. Nothing is ever extracted to disk."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import pyarrow as pa

from interplex.core.errors import InputError, check_choice
from interplex.core.ingest.columns import Naming
from interplex.core.ingest.draft import Choices

MAX_BYTES = 4 * 2**30
#: Compressed data may expand to this many bytes, or by this factor if that is more.
FREE_BYTES, MAX_EXPANSION = 256 * 2**20, 300

#: A table may have this many cells, or this many for each byte of its file if that is more.
FREE_CELLS, CELLS_PER_BYTE = 50_000_000, 20

_OPENING = 200_000

Pathlike = str | os.PathLike[str]
_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_PACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": lambda data: gzip.compress(data, 6, mtime=0),
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
_DAMAGE = (OSError, EOFError, ValueError, OverflowError, RuntimeError, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Options:
    """What the user has said about how to read their files."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    header: bool | None = None
    naming: Naming = field(default_factory=dict)
    #: The names of all the columns, in order.
    names: tuple[str, ...] = ()
    choices: Choices = field(default_factory=Choices)
    #: The days of a timetable to read: by default a typical one, and with "all" every trip.
    dates: tuple[date, ...] | Literal["all"] = ()
    #: Whether the user has named the file as one layer.
    one_layer: bool = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))


class File:
    """A file's name and its contents, which are read on first use."""

    def __init__(self, path: Pathlike, options: Options, load: Callable[[], bytes] | None = None):
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected the path of a file, not {type(path).__name__}.")
        self.path, self.options = Path(path).expanduser(), options
        self.name = str(self.path)
        self._load = load or self._from_disk
        self._neighbours: dict[str, File] | None = None
        #: The fewest bytes that it is known to come from, so that packing twice gains nothing.
        self._packed = MAX_BYTES
        self.stem, self.suffix = split_name(self.path)

    def _from_disk(self) -> bytes:
        if not self.path.exists() or self.path.is_dir():
            raise InputError(
                f"{self.name} {'is a folder' if self.path.exists() else 'does not exist'}."
            )
        check_size(self.name, self.path.stat().st_size)
        return self.path.read_bytes()

    @cached_property
    def data(self) -> bytes:
        data = self._load()
        self._packed = min(self._packed, len(data))
        suffix = self.path.suffix.lower()
        opener = gzip.open if suffix in (".graphmlz", ".tgz") else _OPENERS.get(suffix)
        if opener is None:
            return data
        with damaged(self.name, "compressed file"), opener(io.BytesIO(data)) as stream:
            return self._expand(stream)

    @cached_property
    def text(self) -> str:
        """The contents with "\\n" for every line end."""
        encoding = self.options.encoding
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), encoding).read().removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"{encoding!r} is not a known text encoding.") from None
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding} text. Save the file as UTF-8, "
                "or name its encoding, such as cp1252 or utf-16, with encoding= (--encoding)."
            ) from None
        if (at := text.find("\0")) >= 0:
            line = text.count("\n", 0, at) + 1
            raise self.error(line, "a NUL character. The file is binary, or needs encoding=.")
        del self.data
        return text

    def starts_with(self, magic: bytes) -> bool:
        return "text" not in self.__dict__ and self.data.startswith(magic)

    @cached_property
    def opening(self) -> str:
        """The start of the file, by which its format shows, whether or not it is text."""
        if "text" in self.__dict__:
            return self.text[:_OPENING]
        with suppress(LookupError):
            text = self.data[:_OPENING].decode(self.options.encoding, "replace")
            return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        return self.text

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def beside(self, name: str) -> "File | None":
        """The file of this name in the same folder, if there is one."""
        if self._neighbours is not None:
            return self._neighbours.get(name.lower())
        path = self.path.parent / name
        # Unlike Path.is_file, this takes a name that is too long for "no".
        return File(path, self.options) if os.path.isfile(path) else None  # noqa: PTH113

    @cached_property
    def members(self) -> dict[str, "File"] | None:
        """The files in a folder or an archive, by lower-case name. None for any other file."""
        if self.path.is_dir():
            paths = sorted(path for path in self.path.iterdir() if path.is_file())
            return {path.name.lower(): File(path, self.options) for path in paths}
        if self.suffix in (".tar", ".tgz"):
            entries = self._tar_entries()
        elif self.starts_with(b"PK\x03\x04"):
            entries = self._zip_entries()
        else:
            return None
        members: dict[str, File] = {}
        for inner, load in entries:
            name = PurePosixPath(inner).name
            if name and not name.startswith("."):
                key = name.lower() if name.lower() not in members else inner
                members[key] = File(f"{self.name}/{name}", self.options, load)
                members[key]._neighbours, members[key]._packed = members, self._packed
        return members

    def _tar_entries(self) -> list[tuple[str, Callable[[], bytes]]]:
        data = memoryview(self.data)
        with (
            damaged(self.name, "tar archive", tarfile.TarError),
            tarfile.open(fileobj=io.BytesIO(self.data), mode="r:") as archive,
        ):
            return [
                (entry.name, partial(bytes, data[entry.offset_data :][: entry.size]))
                for entry in archive
                if entry.isfile() and not entry.issparse()
            ]

    def _zip_entries(self) -> list[tuple[str, Callable[[], bytes]]]:
        with damaged(self.name, "zip archive"):
            archive = zipfile.ZipFile(io.BytesIO(self.data))
        self._check_unpacked(sum(each.file_size for each in archive.filelist))
        files = [entry for entry in archive.filelist if not entry.is_dir()]
        return [(entry.filename, self._unzip(archive, entry)) for entry in files]

    def _unzip(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Callable[[], bytes]:
        def load() -> bytes:
            with damaged(self.name, "zip archive"), archive.open(entry) as stream:
                return self._expand(stream)

        return load

    def _expand(self, stream: Any) -> bytes:
        expanded = io.BytesIO()
        while piece := stream.read(2**22):
            expanded.write(piece)
            self._check_unpacked(expanded.tell())
        return expanded.getvalue()

    def _check_unpacked(self, size: int) -> None:
        check_size(self.name, size)
        check_expansion(self.name, size, self._packed, " Unpack it first.")

    @property
    def is_workbook(self) -> bool:
        return "workbook.xml" in (self.members or ())

    def unwrapped(self) -> "File":
        """The one file in a zip archive, or else this file."""
        if self.members is not None and len(self.members) == 1 and not self.path.is_dir():
            return next(iter(self.members.values()))
        return self


def split_name(path: Path) -> tuple[str, str]:
    """A file's stem and its lower-case suffix, both without the suffix of compression."""
    plain = path.with_suffix("") if path.suffix.lower() in _OPENERS else path
    return plain.stem, plain.suffix.lower()


def compressed(path: Path, data: bytes) -> bytes:
    """What to write to a path, whose suffix may ask for compression."""
    return _PACKERS.get(path.suffix.lower(), bytes)(data)


@contextmanager
def damaged(name: str, what: str, *others: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into our own error."""
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, pa.ArrowException, *others) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name} is not a readable {what}: {cause}") from None


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES / 2**20:,.0f} MB.")


def check_expansion(name: str, expanded: int, size: int, advice: str = "") -> None:
    """Refuse far more bytes than the `size` of a file accounts for, by compression or repeats."""
    if expanded > (limit := max(FREE_BYTES, MAX_EXPANSION * size)):
        raise InputError(
            f"{name} expands to more than the limit of {limit / 2**20:,.0f} MB for a file of its "
            f"size.{advice}"
        )


def check_cells(name: str, cells: int, size: int) -> None:
    """Refuse a table with far more cells than the `size` of its file accounts for."""
    if cells > (limit := max(FREE_CELLS, CELLS_PER_BYTE * size)):
        raise InputError(f"{name} makes a table of more than the limit of {limit:,} cells.")
