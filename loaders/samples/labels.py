"""Which column of a table labels its rows, and what those rows are."""

import re
from collections.abc import Collection
from os.path import commonpath
from typing import Literal

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, not_found, some
from interplex.core.ingest.columns import fold
from interplex.core.ingest.dates import (
    CLOCKS,
    DATE_NAMES,
    is_compact_date,
    looks_like_date,
    parse_dates,
)
from interplex.core.ingest.rows import ARROW_TEXT
from interplex.core.report import Report
from interplex.core.text import TEXT
from interplex.loaders.text.measurements import Columns

# The names of a column of labels that show what the rows are. The earlier is the better label.
_VARIABLES = [
    "idref",
    "hugosymbol",
    "ensemblid",
    "mirnaid",
    "gene",
    "geneid",
    "genes",
    "isoformid",
    "genesymbol",
    "genename",
    "symbol",
    "ensemblgeneid",
    "entrezgeneid",
    "entrezid",
    "entrez",
    "mirna",
    "probe",
    "probeid",
    "probeset",
    "probesetid",
    "compositeelementref",
    "feature",
    "featureid",
    "transcript",
    "transcriptid",
    "protein",
    "proteinid",
    "variable",
]
_SAMPLES = [
    "sample",
    "sampleid",
    "samples",
    "samplename",
    "patient",
    "patientid",
    "subject",
    "subjectid",
    "participant",
    "barcode",
    "cell",
    "cellid",
    "case",
    "caseid",
    "observation",
]
LABELS = [
    *_VARIABLES,
    *_SAMPLES,
    *DATE_NAMES[:4],
    "id",
    "name",
    "index",
    "unnamed0",
    "description",
]
_SAMPLE_ID = re.compile(r"(TCGA|TARGET|GTEX)[-.]\w+[-.]\w+|(GSM|[SED]RR)\d+")
_VARIABLE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6}|(hsa|mmu)[-_.](mir|let)|MIMAT\d|ILMN_|\w+_at$", re.I)
# Numbers that describe a gene, as featureCounts and others list them before the samples.
_ANNOTATION = re.compile(
    r"((gene|transcript|tx|cds|exon|feature|chrom|chromosome|percent(age)?|pct)[ _.%]*)*"
    r"(chr|chrom|chromosome|start|end|strand|description|gc)([ _.]*(position|content|\(?bp\)?))*"
    r"|.*(length|width)",
    re.I,
)
# Under another prefix, these may also be samples, such as P1_start and P1_GC.
_POSITION, _GC = re.compile(r".*[^a-z](start|end)", re.I), re.compile(r"\D*[^a-z]gc", re.I)
#: Most genes lie farther along their chromosomes than this, and have fewer reads.
_LEAST_POSITION = 10_000
_SUMS = ("total", "totals", "grandtotal", "sum", "average", "mean")
# HTSeq and STAR list the reads that they gave to no gene among the genes.
_COUNTER = r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)"


def label_column(columns: Columns, index: str | Literal[False] | None) -> int | None:
    """The column that labels the rows. One of numbers needs a name that says so."""
    names = columns.names
    if index is False:
        return None
    if index is not None:
        if index not in names:
            raise InputError(f"{columns.rows.origin} has no column {index!r}: {some(names, 10)}.")
        return names.index(index)
    text = [at for at, cells in enumerate(columns.cells) if cells.type == ARROW_TEXT]
    known = [at for at in text if fold(names[at]) in LABELS and _holds_labels(columns, at)]
    if not names[0]:
        labels = columns.labels(0)
        if labels.str.fullmatch(r"-?\d*[.,]\d+").all() and len(labels):
            raise InputError(f"{columns.rows.origin}: the first column has numbers but no name.")
        counted = any(labels.equals(pd.RangeIndex(n, n + len(labels)).astype(TEXT)) for n in (0, 1))
        if not (counted and known):
            return 0
    if known:
        return min(known, key=lambda at: (at != 0, LABELS.index(fold(names[at]))))
    if _is_date_name(names[0]) and _holds_labels(columns, 0):
        return 0
    if fold(names[0]) in CLOCKS and not columns.is_text(0):
        steps = np.diff(columns.numbers([0])[0])
        if (steps > 0).all() or (steps < 0).all():
            return 0
    words = [at for at in text if columns.is_text(at) or _dated(columns, at)]
    words = [at for at in words if columns.labels(at)[0].lower() not in ("true", "false")]
    if words and words[0] == 0:
        return 0
    return next((at for at in words if columns.labels(at).is_unique), None)


def check_unlabelled(columns: Columns) -> None:
    """Refuse a column that would be taken for a variable, though it alone looks like ids."""
    width, length = len(columns.names), len(columns.rows)
    # Ids stand at either end of a table, and their neighbours show whether they are unusual.
    outer = sorted({0, 1, width - 2, width - 1} & set(range(width)))
    outer = [at for at in outer if not columns.is_text(at, most=1)]
    if len(outer) < 2 or length < 2:
        return
    values = columns.numbers(outer)
    distinct = (np.diff(np.sort(values)) >= 1).all(axis=1) & (values == np.round(values)).all(
        axis=1
    )
    # By chance, eight values are in order once in 40,320 times.
    in_order = (np.diff(values) > 0).all(axis=1) & (length >= 8)
    # Serial numbers are long, and lie close together.
    least = values.min(axis=1)
    like_ids = distinct & (in_order | ((least > 9999) & (100 * np.ptp(values, axis=1) < least)))
    if like_ids.sum() == 1:
        name = columns.names[outer[like_ids.argmax()]]
        raise InputError(
            f"{columns.rows.origin}: the numbers in the column {name!r} may be the rows' ids. Say "
            f"index={name!r} (--index) if they are, or index=False (--no-index) for a variable."
        )


def is_variable_id(cell: str) -> bool:
    return bool(_VARIABLE_ID.match(cell) or re.fullmatch(_COUNTER, cell))


def without_counters(frame: pd.DataFrame, report: Report) -> pd.DataFrame:
    """The rows of variables, less those that count unassigned reads."""
    counters = frame.index.astype(TEXT).str.fullmatch(_COUNTER)
    if not counters.any():
        return frame
    report.notes.append(f"Not genes, but counts of other reads: {some(frame.index[counters])}.")
    return frame[~counters]


def _holds_labels(columns: Columns, at: int) -> bool:
    """Whether a column with the name of a label is one, and not a variable such as CELL."""
    if columns.is_text(at) or _is_identifier(columns.names[at]):
        return True
    whole = not columns.labels(at).str.fullmatch(r"-?\d*[.,]\d+").any()
    return whole and (at == 0 or fold(columns.names[at]) in DATE_NAMES[:4])


def _is_date_name(name: str) -> bool:
    return fold(name) in DATE_NAMES[:4] or re.search(r"[ _.]date$", name, re.I) is not None


def _is_identifier(name: str) -> bool:
    name = fold(name)
    return name in LABELS and (name in ("entrez", "unnamed0") or name[1:].endswith("id"))


def _is_annotation(columns: Columns, at: int) -> bool:
    """Whether a column of text describes genes, and cannot be a variable of the same name."""
    name = columns.names[at]
    chromosome = fold(name).startswith("chr")
    return bool(_ANNOTATION.fullmatch(name)) and (chromosome or columns.is_text(at, most=1))


def _dated(columns: Columns, at: int) -> bool:
    return any(map(looks_like_date, columns.cells[at].slice(0, 2).to_pylist()))


def labelled_numbers(
    columns: Columns,
    label: int | None,
    report: Report,
    dayfirst: bool | None,
    ignore: Collection[str] | None = None,
) -> pd.DataFrame:
    """The numbers as they lie in the file. Columns of words are set aside."""
    names, origin = columns.names, columns.rows.origin
    others = [at for at in range(len(names)) if at != label]
    text = [at for at in others if columns.cells[at].type == ARROW_TEXT]
    aside = {
        at
        for at in text
        if columns.is_text(at, most=0.05) or _is_identifier(names[at]) or (at == 0 and not names[0])
    }
    # Chromosomes are mostly numbers, and positions may be lists.
    aside |= {at for at in text[:20] if _is_annotation(columns, at)}
    if label is not None and fold(names[label]) in _VARIABLES:
        aside |= {at for at in others[:20] if fold(names[at]) in _VARIABLES}
    if unknown := [name for name in ignore or () if name and name not in names]:
        raise not_found(f"column of {origin}", unknown[0], names)
    aside |= {at for at in others if names[at] and names[at] in (ignore or ())}
    chosen = [at for at in others if at not in aside]
    values = columns.numbers(chosen)
    nameless = [row for row, at in enumerate(chosen) if not names[at]]
    for row in nameless:
        if not np.isnan(values[row]).all():
            raise InputError(f"{origin}: column {chosen[row] + 1} has numbers but no name.")
    if not values.size or len(nameless) == len(chosen):
        raise InputError(f"{origin} holds no numbers. Its columns: {some(names)}.")
    if aside:
        report.notes.append(f"Not measurements: {some((names[at] for at in sorted(aside)), 10)}.")
    frame = pd.DataFrame(values.T, columns=[names[at] for at in chosen], copy=False)
    if nameless:
        frame = frame.drop(columns="")
    if label is not None:
        frame.index = row_labels(columns, label, sorted(aside), dayfirst)
    return frame


def only_samples(
    frame: pd.DataFrame, columns: Columns, report: Report, ignore: Collection[str] | None
) -> pd.DataFrame:
    """Of a table whose rows are variables, the columns that do not describe or sum up those."""
    origin = columns.rows.origin
    names = columns.names[:21]
    annotations = [name for name in names if _ANNOTATION.fullmatch(name)]
    for name in filter(_POSITION.fullmatch, frame.columns.intersection(names)):
        if (frame[name].dropna() % 1 == 0).all() and frame[name].median() > _LEAST_POSITION:
            annotations.append(name)
    annotations += gc if len(gc := list(filter(_GC.fullmatch, columns.names))) == 1 else []
    annotations = list(dict.fromkeys(annotations))
    if aside := [name for name in annotations if name in frame]:
        report.notes.append(f"Not samples: {some(aside, 10)}.")
        frame = frame.drop(columns=aside)
    if frame.empty:
        raise InputError(f"{origin} holds no samples. Its columns: {some(columns.names)}.")
    if ignore is None and fold(frame.columns[-1]) in _SUMS and frame.shape[1] > 2:
        raise InputError(
            f"{origin}: the column {frame.columns[-1]!r} sums up the others. Remove it, or list it "
            "in ignore= (--ignore)."
        )
    if annotations and ignore is None:
        _check_samples(list(frame), origin)
    return frame


def _check_samples(names: list[str], origin: str) -> None:
    """In a table that describes its genes, words before numbered samples may describe them too."""
    numbered = [re.search(r"\d", name) is not None for name in names]
    first = numbered.index(True) if any(numbered) else 0
    if first and all(numbered[first:]) and len(names) - first > 1:
        raise InputError(
            f"{origin}: {some(names[:first])} may describe the rows, or be samples like "
            f"{some(names[first:], 2)}. List the columns that are not samples in ignore= "
            "(--ignore), or pass ignore=[] (--ignore '') if all are."
        )


def row_labels(columns: Columns, at: int, others: list[int], dayfirst: bool | None) -> pd.Index:
    """The labels in a column, as dates if they are. `others` may fill its gaps."""
    labels, name = columns.labels(at), columns.names[at]
    for other in others:
        # cBioPortal gives some genes only an Entrez id.
        if fold(columns.names[other]) in _VARIABLES:
            labels = labels.where(labels != "", columns.labels(other))
    if (labels == "").any():
        raise columns.rows.error((labels == "").argmax(), f"the row has no label in {name!r}.")
    if fold(labels[-1]) in _SUMS:
        raise columns.rows.error(-1, f"{labels[-1]!r} sums up the other rows. Remove it.")
    first = labels[:5]
    if all(map(looks_like_date, first)) or (
        _is_date_name(name)
        and any(
            looks_like_date(x) or is_compact_date(x) or re.fullmatch(r"[34]\d{4}", x) for x in first
        )
    ):
        return parse_dates(labels, columns.rows.where, dayfirst)
    return labels.rename(name or None)


def _are_serial(labels: pd.Index) -> bool:
    """Whether labels look like the names of samples: numbers, or a few stems with numbers."""
    stems = labels.astype(TEXT).str.replace(r"\d+.*", "", regex=True)
    return stems.nunique() <= max(1, len(labels) // 20) or bool(commonpath(list(stems)))


def orientation(frame: pd.DataFrame, corner: str | None, origin: str) -> str:
    def mostly(pattern: re.Pattern[str], labels: pd.Index) -> bool:
        first = labels[:20].astype(TEXT)
        return 2 * sum(pattern.match(label) is not None for label in first) > len(first)

    if mostly(_SAMPLE_ID, frame.columns) or mostly(_VARIABLE_ID, frame.index):
        return "variables"
    if mostly(_SAMPLE_ID, frame.index) or mostly(_VARIABLE_ID, frame.columns):
        return "samples"
    if corner in _VARIABLES or all(map(looks_like_date, frame.columns)):
        return "variables"
    counted = frame.index[:2].astype(TEXT).tolist() == ["0", "1"]
    # Xena heads a column of genes with "sample".
    doubtful = corner == "sample" and len(frame) >= frame.shape[1] and not _are_serial(frame.index)
    if (corner in (None, *_SAMPLES, *CLOCKS, *DATE_NAMES[:4]) and not doubtful) or counted:
        return "samples"
    if isinstance(frame.index, pd.DatetimeIndex):
        return "samples"
    raise InputError(
        f"Nothing in {origin} shows whether its rows ({some(frame.index, 3)}) or its columns "
        f"({some(frame.columns, 3)}) are the samples. Say what the rows are with "
        "orient='samples' or orient='variables' (--orient)."
    )
