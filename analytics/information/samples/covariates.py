"""What is known of the samples and must not count as a link: batch, subtype, purity, depth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import eval_legendre

from interplex.core.errors import InputError, some
from interplex.core.ingest.numbers import MISSING
from interplex.core.text import TEXT

MOST_LABELS = 1000
#: Beyond one term for each label and number, terms take at most this share of the samples.
_TERM_SHARE = 1 / 4
_MOST_TERMS = 150
_MOST_DEGREE = 12
_MOST_JOINT_DEGREE = 4
#: Whole numbers are labels if there are at most so many, with so many samples for each.
_MOST_CODES, _SAMPLES_FOR_CODE = 50, 10
#: Whole numbers under such a name only tell things apart, however many they are.
_NAME_OF_CODES = (
    r"([a-z]+ )?(batch|plate|run|lane|chip|site|cent(er|re)|patient|subject|donor|pair|cluster|id)"
    r"( ?(id|no|number))?"
)
#: The sizes of groups that were made alike vary by less than this share of their mean.
_EVEN_SIZES = 0.35
#: What clinical tables write for a missing number, beside what all tables do.
_UNKNOWN = r"\[.*\]|'?-+|\?|unknown|missing|not (available|reported|applicable|evaluated)"
#: Text is a column of numbers if this share of it is.
_MOSTLY_NUMBERS = 0.8
#: Polynomials resolve a number best within so many mean deviations of its median.
_REACH = 2.5
_RANK_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Confounders:
    """Labels and numbers, with a row for each sample and no gaps."""

    table: pd.DataFrame
    #: Taking out a table's own total gives a pair a negative correlation, of about the product of
    #: these for its two variables.
    slack_factors: np.ndarray | None = None
    #: The columns that are a table's own depth.
    depths: tuple[str, ...] = ()
    #: Further terms, with a column for each sample.
    extra: np.ndarray | None = None

    @classmethod
    def none(cls, samples: int) -> "Confounders":
        return cls(pd.DataFrame(index=range(samples)))

    def __bool__(self) -> bool:
        return bool(self.table.shape[1])

    def take(self, samples: np.ndarray) -> "Confounders":
        extra = None if self.extra is None else self.extra[:, samples]
        return replace(self, table=self.table.iloc[samples], extra=extra)

    def with_past(self, lags: list[int]) -> "Confounders":
        """Add the covariates' earlier values, which a series' own past brings in."""
        if not self:
            return self
        n = len(self.table)
        now = np.concatenate([_plain(self.table[name]) for name in self.table])
        past = [now[:, np.maximum(np.arange(n) - lag, 0)] for lag in lags]
        return replace(self, extra=np.concatenate([now[:0], *past]))

    def basis(self) -> np.ndarray:
        """Orthonormal rows that span the constant and smooth functions of the covariates.

        A label gives its indicators. A number gives itself, its logarithm if it is positive, and
        polynomials up to a degree that grows as the cube root of the samples. Products of two
        covariates' terms follow, since effects on ranks and counts do not add.
        """
        n = len(self.table)
        terms = [np.ones((1, n))] + ([] if self.extra is None else [self.extra])
        if not self:
            return terms[0] / np.sqrt(n)
        count, room = sum(map(len, terms)), min(max(_TERM_SHARE * n, min(3, n - 4)), _MOST_TERMS)
        for degree, first, second in sorted(self._terms(), key=lambda term: term[0]):
            if degree == 1 or count + len(first) * len(second) <= room:
                terms.append((first[:, None] * second).reshape(-1, n))
                count += len(terms[-1])
        _, sizes, rows = np.linalg.svd(np.concatenate(terms), full_matrices=False)
        basis = rows[sizes > _RANK_TOLERANCE * sizes[0]]
        if len(basis) > n - 2:
            raise InputError(
                f"Adjusting for {some(self.table)} takes {len(basis):,} terms, which leaves "
                f"nothing of {n:,} samples. Adjust for less, or pass adjust=False."
            )
        return basis

    def _terms(self) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
        """Each block of terms as its degree and two factors. The lower degrees get room first."""
        one = np.ones((1, len(self.table)))
        graded = [_by_degree(self.table[name]) for name in self.table]
        for blocks in graded:
            yield from ((degree, block, one) for degree, block in blocks.items())
        for left, right in combinations(graded, 2):
            for a, b in product(left, right):
                if a + b <= _MOST_JOINT_DEGREE and not (a % 1 or b % 1):
                    yield a + b + 0.5, left[a], right[b]


def settled(table: pd.DataFrame) -> pd.DataFrame:
    """Numbered groups as categories, and numbers as numbers, however they were written."""
    table = table.copy()
    for name in table:
        column = table[name] = numbers_in(table[name])
        if pd.api.types.is_numeric_dtype(column) and _tells_groups_apart(column.dropna()):
            table[name] = column.astype("category")
    return table


def numbers_in(column: pd.Series) -> pd.Series:
    """Numbers that a few words have made text, with those as gaps. Other columns stay."""
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    text = column.astype(TEXT).str.strip()
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    gaps = column.isna() | text.isin(MISSING) | text.str.fullmatch(_UNKNOWN, case=False)
    known = numbers.dropna()
    # Whole numbers that were given as text, without a word among them, are meant as labels.
    meant = (known % 1 == 0).all() and (len(known) == column.count() or _tells_groups_apart(known))
    if meant or len(known) < _MOSTLY_NUMBERS * (~gaps).sum() or is_label(known):
        return column
    if (words := numbers.isna() & ~gaps).any():
        raise InputError(
            f"{column.name!r} holds numbers, but also {some(text[words].unique())}. Give those a "
            "number, or mark them as missing."
        )
    return numbers


def _tells_groups_apart(column: pd.Series) -> bool:
    """Whether whole numbers are the serial numbers of groups, such as plates or patients."""
    sizes = column.value_counts()
    if len(sizes) <= 2 or sizes.median() < 2 or (column % 1 != 0).any():
        return False
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column.name))
    named = re.fullmatch(_NAME_OF_CODES, " ".join(words).lower()) is not None
    # Measured numbers repeat too, but unevenly.
    equal = (sizes != sizes.median()).sum() <= 1
    counted = column.min() in (0, 1) and column.max() < len(sizes) + 2
    even = equal or (counted and sizes.std() < _EVEN_SIZES * sizes.mean())
    return bool(named or (even and len(sizes) <= MOST_LABELS))


def described(table: pd.DataFrame) -> str:
    return ", ".join(
        f"{name!r} ({f'{column.nunique():,} labels' if is_label(column) else 'a number'})"
        for name, column in table.items()
    )


def is_label(column: pd.Series) -> bool:
    """Whether a column holds labels: text, or a few whole numbers."""
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() <= 2:
        return True
    few = column.nunique() <= min(_MOST_CODES, len(column) / _SAMPLES_FOR_CODE)
    return few and bool((column % 1 == 0).all())


def _plain(column: pd.Series) -> np.ndarray:
    """A label's indicators, or a number standardised."""
    if not is_label(column):
        return _standard(column.to_numpy(float))
    codes, labels = pd.factorize(column.astype(TEXT), sort=True)
    if len(labels) > MOST_LABELS:
        raise InputError(
            f"{column.name!r} has {len(labels):,} labels, and adjust takes {MOST_LABELS:,}."
        )
    return (codes == np.arange(1, len(labels))[:, None]).astype(float)


def _by_degree(column: pd.Series) -> dict[float, np.ndarray]:
    if is_label(column):
        return {1: _plain(column)}
    values = column.to_numpy(float)
    scales = [_standard(values)]
    if values.min() > 0:
        scales.append(_standard(np.log(values)))
    even, *other = sorted(scales, key=lambda scale: abs(np.mean(scale**3)))
    # A smooth map into (−1, 1). Ranks would bring the accidents of the values' spacing with them.
    centred = even - np.median(even)
    squeezed = centred / np.hypot(centred, _REACH * np.abs(centred).mean())
    most = int(np.clip(round(len(column) ** (1 / 3)), 3, _MOST_DEGREE))
    blocks: dict[float, np.ndarray] = {k: eval_legendre(k, squeezed) for k in range(2, most + 1)}
    blocks |= {1: even, 3: np.concatenate([squeezed, blocks[3]])}
    return blocks | ({1.5: other[0]} if other else {})


def _standard(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / values.std())[None]
