"""Writing a page, without ever replacing the user's own work."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from interplex.core.errors import InputError

_SEAL = "<!-- Made by Interplex, SHA-256 {} -->\n"
_SEAL_BYTES = len(_SEAL.format(hashlib.sha256().hexdigest()))
_LARGEST_PAGE = 2**30


def save_page(path: Path, render: Callable[[], str], replace: bool) -> Path:
    """Write a page that ends with its own hash, so that any later edit shows."""
    try:
        _check(path, replace)
        body = render().encode()
        with TemporaryDirectory(dir=path.parent) as scratch:
            whole = Path(scratch, "page")
            whole.write_bytes(body + _seal(body))
            _check(path, replace)
            whole.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _seal(body: bytes) -> bytes:
    return _SEAL.format(hashlib.sha256(body).hexdigest()).encode()


def is_free(path: Path) -> bool:
    """Whether a page can go there with no loss: it holds nothing, or an unedited page."""
    if not path.is_file():
        return not path.exists()
    if path.stat().st_size >= _LARGEST_PAGE:
        return False
    old = path.read_bytes()
    return not old or old[-_SEAL_BYTES:] == _seal(old[:-_SEAL_BYTES])


def _check(path: Path, replace: bool) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not a plain file.")
    if not (replace or is_free(path)):
        raise InputError(
            f"{path} exists, and is not an unedited page of Interplex's. Name another file, or "
            "pass replace=True (--replace)."
        )
