"""Single cells: AnnData and MuData files, and Cell Ranger's output. It needs the extra `cells`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from interplex.core.errors import InputError
from interplex.loaders.formats.matrix_market import read_entries
from interplex.loaders.text.files import File, Options, Pathlike, check_expansion, damaged

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

#: The library that reads each suffix.
_READERS = {".h5ad": "anndata", ".h5mu": "mudata", ".h5": "scanpy"}
_MATRIX = "matrix.mtx"


def holds_cells(path: Pathlike) -> bool:
    path = Path(path).expanduser()
    return path.suffix.lower() in _READERS or bool(_matrices(path))


def read_cells(path: Pathlike) -> "AnnData | MuData":
    """Read single cells, for `infer`, `differential` or `partial_correlation`.

    Sparse counts stay sparse. A gene's name that stands twice gains -1, -2 and so on.

    Parameters
    ----------
    path : path
        An `.h5ad` or `.h5mu` file, a 10x `.h5` file, or a 10x folder or its `matrix.mtx`.

    Returns
    -------
    AnnData or MuData
        Cells by genes, with the cells' labels in `obs` and the genes' in `var`.

    Examples
    --------
    >>> import anndata
    >>> anndata.AnnData(np.eye(3, 2)).write_h5ad("cells.h5ad")
    >>> ip.read_cells("cells.h5ad").shape
    (3, 2)
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    matrices, suffix = _matrices(path), path.suffix.lower()
    if not holds_cells(path):
        raise InputError(f"{path} is no .h5ad, .h5mu or 10x file or folder. Try read_table.")
    if len(matrices) > 1:
        raise InputError(f"{path} holds {len(matrices)} matrices. Name one, such as {matrices[0]}.")
    try:
        library = import_module("anndata" if matrices else _READERS[suffix])
    except ImportError:
        raise InputError(f"Reading {path} needs the extra 'cells'.") from None
    with damaged(str(path), "file of cells", Exception):
        if matrices:
            cells = _read_10x(matrices[0])
        else:
            _check_declared_size(path)
            if suffix == ".h5":
                cells = library.read_10x_h5(path, gex_only=False)
            else:
                cells = getattr(library, f"read_{suffix[1:]}")(path)
            for table in cells.mod.values() if suffix == ".h5mu" else [cells]:
                _check_indices(table)
    if suffix != ".h5mu":
        cells.var_names_make_unique()
    return cells


def _check_declared_size(path: Path) -> None:
    """An array of HDF5 takes no room in its file until it is filled."""
    sizes: list[int] = []
    with import_module("h5py").File(path) as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    check_expansion(str(path), sum(sizes), path.stat().st_size)


def _check_indices(cells: "AnnData") -> None:
    """SciPy trusts a sparse matrix's indices, and crashes on those that lie outside it."""
    for matrix in (cells.X, getattr(cells.raw, "X", None), *cells.layers.values()):
        if matrix is not None and hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)


def _read_10x(matrix: Path) -> "AnnData":
    """scanpy's reader would refuse a folder that has been unpacked."""
    from anndata import AnnData

    barcodes, features, genes = (
        matrix.with_name(matrix.name.replace(_MATRIX, f"{name}.tsv"))
        for name in ("barcodes", "features", "genes")
    )
    rows, columns = (
        pd.read_csv(path, sep="\t", header=None, dtype=object, keep_default_na=False)
        for path in (barcodes, genes if genes.exists() else features)
    )
    counts = read_entries(File(matrix, Options())).T
    if counts.shape != (len(rows), len(columns)):
        raise InputError(
            f"{matrix} has {counts.shape[0]:,} cells and {counts.shape[1]:,} genes, but the files "
            f"beside it name {len(rows):,} and {len(columns):,}."
        )
    cells = AnnData(counts.tocsr().astype(np.float32))
    cells.obs_names, cells.var_names = list(rows[0]), list(columns.get(1, columns[0]))
    for at, name in ((0, "gene_ids"), (2, "feature_types")):
        if at in columns:
            cells.var[name] = columns[at].to_numpy()
    return cells


def _matrices(path: Path) -> list[Path]:
    """The 10x matrices that a path means. Barcodes lie beside each."""
    candidates = sorted(path.glob(f"*{_MATRIX}*")) if path.is_dir() else [path]
    return [
        each
        for each in candidates
        if _MATRIX in each.name
        and each.with_name(each.name.replace(_MATRIX, "barcodes.tsv")).exists()
    ]
