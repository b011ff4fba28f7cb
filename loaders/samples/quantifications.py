"""Files of one sample each, as Salmon, kallisto, RSEM, STAR, HTSeq and the GDC write them."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from interplex.core.errors import InputError, not_found, some
from interplex.core.ingest.columns import fold
from interplex.core.report import Report
from interplex.loaders.samples.labels import label_column, row_labels, without_counters
from interplex.loaders.text.files import File
from interplex.loaders.text.grid import Grid, looks_numeric
from interplex.loaders.text.measurements import Columns, merge_repeats

#: The column of raw counts in each tool's header, which is the default measure, and another
#: column that the tool is known by.
_COUNTS = {
    "numreads": "effectivelength",
    "estcounts": "efflength",
    "expectedcount": "effectivelength",
    "unstranded": "strandedfirst",
    "readcount": "readspermillionmirnamapped",
}
#: The columns of the two tools that write no header.
_STAR = ["gene", "unstranded", "stranded_first", "stranded_second"]
_HTSEQ = ["gene", "read_count"]
#: Beside these, tools leave logs, alignments and packed binary files.
_TABLES = (".sf", ".tsv", ".tab", ".txt", ".csv", ".count", ".counts", ".htseq", ".results")
_SHEET = "gdc_sample_sheet"


class Sample(NamedTuple):
    """A file whose columns are measures of one sample."""

    grid: Grid
    names: list[str]
    #: The position of its first values in the grid's head.
    first: int


def known_sample(grid: Grid) -> Sample | None:
    """The sample in a file that shows which tool wrote it."""
    cells = grid.head[0].cells
    if cells[0] == "N_unmapped" and len(cells) == len(_STAR):
        return Sample(grid, _STAR, 0)
    for at, row in enumerate(grid.head[:5]):
        names = set(map(fold, row.cells[:20]))
        if any(count in names and other in names for count, other in _COUNTS.items()):
            return Sample(grid, grid.names(at), at + 1)
    return None


def sample_paths(path: Path) -> list[Path] | None:
    """The files in a folder and below it, or those that match a pattern. None for one file."""
    found: Iterable[Path]
    if path.is_dir():
        found = path.rglob("*")
    elif not path.exists() and glob.has_magic(str(path)):
        found = map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    else:
        return None
    return sorted(each for each in found if each.is_file() and not each.name.startswith("."))


def read_samples(
    origin: Path,
    files: Iterable[File],
    field: str | None,
    duplicates: str | None,
    report: Report,
) -> pd.DataFrame:
    """One row for each file that holds a sample."""
    samples: dict[Path, pd.Series] = {}
    others, sheets = [], []
    for file in files:
        path = file.path
        # Files that the user has chosen are samples, whatever they are called.
        sample = _sample(file) if file.suffix in _TABLES or not origin.is_dir() else None
        if sample is None:
            others.append(path.name)
            sheets += [file] * path.name.startswith(_SHEET)
            continue
        samples[path] = measure = _measure(sample, field, duplicates)
        first_path, first = next(iter(samples.items()))
        if not measure.index.equals(first.index):
            if len(apart := measure.index.symmetric_difference(first.index)):
                raise InputError(
                    f"{first_path} and {path} list different ids, such as {some(apart, 3)}. Choose "
                    f"files of one kind with a pattern, such as '*/{first_path.name}'."
                )
            samples[path] = measure.reindex(first.index)
    if not samples:
        raise InputError(f"{origin} holds no file of counts from Salmon, STAR, HTSeq or the GDC.")
    report.notes.append(f"Values are from the column {first.name!r}; field= names another.")
    if others:
        report.notes.append(
            f"{len(others):,} files are not samples: {some(dict.fromkeys(others))}."
        )
    names = _names(list(samples), sheets)
    frame = pd.concat(samples.values(), axis=1).set_axis(names, axis=1).T
    return merge_repeats(frame, None, duplicates, report, str(origin))


def _sample(file: File) -> Sample | None:
    """A known tool's file, or else two columns of ids and counts, as HTSeq writes."""
    if not file.text.strip():
        return None
    grid = Grid.of(file)
    if sample := known_sample(grid):
        return sample
    body = grid.head[1:]
    if not body or not all(len(row.cells) == 2 and looks_numeric(row.cells[1]) for row in body):
        return None
    names = grid.names(0)
    return Sample(grid, _HTSEQ, 0) if looks_numeric(names[-1]) else Sample(grid, names, 1)


def _measure(sample: Sample, field: str | None, duplicates: str | None) -> pd.Series:
    grid, names, first = sample
    folded = [fold(name) for name in names]
    if field and fold(field) not in folded:
        raise not_found(f"column of {grid.file.name}", field, names[1:])
    wanted = [fold(field)] if field else list(_COUNTS)
    at = next((folded.index(name) for name in wanted if name in folded), 1)
    columns = Columns.of_grid(grid, first, names, [0] if at else [])
    if not len(columns.rows):
        raise InputError(f"{grid.file.name} has a header but no rows.")
    label = 0 if at else label_column(columns, None) or 0
    frame = pd.DataFrame(
        {names[at]: columns.numbers([at])[0]}, row_labels(columns, label, [], None)
    )
    frame = merge_repeats(frame, columns.rows, duplicates, Report())
    return without_counters(frame, Report())[names[at]]


def _names(paths: list[Path], sheets: list[File]) -> list[str]:
    """The GDC's sample ids, or else the part of each path that the others do not share."""
    if sheets:
        grids = [Grid.of(sheet) for sheet in sheets]
        listed = pd.concat(grid.rows(1, grid.names(0)).frame for grid in grids)
        if lacking := [name for name in ("File Name", "Sample ID") if name not in listed]:
            raise InputError(f"{sheets[0].name} has no column {some(lacking)}.")
        ids = dict(zip(listed["File Name"], listed["Sample ID"], strict=True))
        if unlisted := [path.name for path in paths if path.name not in ids]:
            raise InputError(f"{sheets[0].name} does not list {some(unlisted)}.")
        return [ids[path.name] for path in paths]
    if len(paths) == 1:
        stem = paths[0].name.partition(".")[0]
        return [paths[0].resolve().parent.name if stem in ("quant", "abundance") else stem]
    root = _shared([path.parent.parts for path in paths])
    names = [path.parts[root] for path in paths]
    if len(set(names)) < len(names):
        names = ["/".join(path.parts[root:]) for path in paths]
    endings = [re.split(r"(?=[._/])", name)[::-1] for name in names]
    shared = _shared(endings)
    return ["".join(ending[shared:][::-1]) for ending in endings]


def _shared(sequences: Sequence[Sequence[str]]) -> int:
    """The length of the beginning that all have in common."""
    alike = [len(set(parts)) == 1 for parts in zip(*sequences, strict=False)]
    return [*alike, False].index(False)
