"""One value for each sample and community, and how those follow the samples' traits."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, eigsh

from interplex.analytics.enrichment.membership import Communities, Membership
from interplex.analytics.information.estimators.protocol import Tile
from interplex.analytics.information.estimators.smooth import Smooth
from interplex.analytics.information.samples.covariates import is_label, numbers_in
from interplex.analytics.information.samples.matching import Labels, as_labels
from interplex.analytics.information.samples.preparation import Adjust
from interplex.analytics.information.samples.series import news
from interplex.analytics.information.samples.study import Study
from interplex.analytics.information.samples.tables import Tables
from interplex.analytics.information.significance.levels import LEVELS
from interplex.analytics.kernels.parallel import one_blas_thread, spans
from interplex.analytics.statistics import multiple_testing
from interplex.core.errors import InputError, check_count, some
from interplex.core.results import Record, Result
from interplex.core.text import TEXT

MOST_LABELS = 200
_PRECISION = 1e-10


class CommunityProfiles(Result):
    """Each community as one variable. `community_profiles` makes it."""

    #: Each `community`, its `nodes`, and the share of their variance that is `explained`.
    communities: pd.DataFrame
    #: For each `community` and `trait`, or each `label` of a trait against the rest: `correlation`,
    #: `n`, `p_value` and `q_value`, most significant first.
    traits: pd.DataFrame
    #: Each node's `correlation` with its community's profile. Hubs come first.
    members: pd.DataFrame
    #: A row for each `sample`, and a column for each community, with mean 0 and variance 1.
    profiles: pd.DataFrame
    #: The number of samples.
    samples: int


@one_blas_thread
def community_profiles(
    groups: Communities,
    tables: Tables,
    traits: Labels | list[Labels] | None = None,
    *,
    adjust: Adjust = None,
    serial: bool | None = None,
    min_size: int = 3,
    name: str = "profiles",
) -> CommunityProfiles:
    """Sum up each community in one value for each sample, and test those against traits.

    A profile, known for genes as an eigengene, is the first principal component of the members'
    normal scores. It rises with most of them.

    Parameters
    ----------
    groups
        The result of `communities`, or a label for each node id.
    tables : DataFrame, array, sparse matrix, AnnData, MuData, or dict of tables
        The nodes' values, as in `infer`. They may be of other samples than made the network.
    traits : Series, DataFrame, column of `obs`, or list of those
        Labels and numbers by sample id. A few whole numbers that often repeat count as labels.
    adjust, serial
        As in `infer`: what to take out of profiles and traits, and whether rows are a time series.
    min_size
        The fewest nodes that a community needs in the tables.
    name
        What the result is stored under.

    Returns
    -------
    CommunityProfiles

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> age = rng.normal(size=100)
    >>> table = pd.DataFrame(age[:, None] + rng.normal(size=(100, 3)), columns=list("abc"))
    >>> found = ip.community_profiles({"a": 0, "b": 0, "c": 0}, table, pd.DataFrame({"age": age}))
    >>> found.traits[["community", "trait", "correlation"]].round(1)
       community trait  correlation
    0          0   age          0.9
    """
    check_count("min_size", min_size)
    membership = Membership.of(groups)
    study = Study.of(tables, serial=serial, adjust=adjust)
    scores = Smooth("gaussian", study.values, study.covariates).ready()
    members = _members(membership, study)
    members = members[~(scores.constant | scores.scarce)[members.variable]]
    members = members[members.groupby("community").id.transform("size") >= min_size]
    if members.empty:
        known = next(iter(membership.kinds.values())).ids
        raise InputError(
            f"No community has {min_size} nodes that vary in the tables. The nodes are "
            f"{some(known, 3)}, and the tables have {some(study.ids, 3)}."
        )
    members = members.sort_values(["community", "variable"], ignore_index=True)
    found = [_component(scores, own) for _, own in members.groupby("community")]
    profiles = np.array([profile for profile, _ in found])
    members["correlation"] = np.concatenate([loadings for _, loadings in found])
    squares = (members.correlation**2).groupby(members.community)
    labels = membership.labels[squares.size().index]
    members = members.sort_values(["community", "correlation"], ascending=[True, False])
    members = members.assign(community=membership.labels[members.community])
    by_sample = pd.DataFrame(profiles.T, columns=labels.astype(TEXT))
    by_sample.insert(0, "sample", study.samples.astype(TEXT), allow_duplicates=True)
    sizes = {"nodes": squares.size().to_numpy(), "explained": squares.mean().to_numpy()}
    frames = {
        "communities": pd.DataFrame({"community": labels, **sizes}),
        "traits": _against_traits(study, profiles, labels, _trait_values(study, traits)),
        "members": members[["community", "id", "kind", "correlation"]].reset_index(drop=True),
        "profiles": by_sample,
    }
    adjusted = list(study.covariates.table)
    options = {"min_size": min_size, "time_series": study.serial, "adjusted_for": adjusted}
    summary = {"samples": len(study.samples)}
    record = Record("profiles", name, (), summary=summary, options=options, tables=frames)
    return CommunityProfiles(membership.resting_on_origin(record))


def _members(membership: Membership, study: Study) -> pd.DataFrame:
    """The nodes that have a community and a variable: in their kind's table, or in a spare one."""
    tables = np.repeat(list(study.kinds), [len(nodes) for nodes in study.kinds.values()])
    variables = pd.DataFrame({"id": study.ids, "table": tables}).reset_index(names="variable")
    spare = ~np.isin(tables, list(membership.kinds)) | (membership.origin is None)
    parts = []
    for kind, nodes in membership.kinds.items():
        own = pd.DataFrame({"community": membership.codes[kind], "id": nodes.ids})
        among = variables[tables == kind if kind in study.kinds else spare]
        own = own[own.community >= 0].merge(among, on="id")
        parts.append(own.assign(kind=own.table if membership.origin is None else kind))
        if len(twice := own.id[own.id.duplicated()]):
            raise InputError(f"Several tables have {some(twice)}. Name the nodes' table {kind!r}.")
    return pd.concat(parts, ignore_index=True)


def _component(scores: Smooth, members: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The first principal component, and each member's correlation with it."""
    pieces = [
        own.to_numpy()[slice(*span)]
        for _, own in members.groupby("table", sort=False).variable
        for span in spans(len(own), scores.tile_side)
    ]

    def product(profile: np.ndarray) -> np.ndarray:
        # Piece by piece, so that a large community of a sparse table is never dense.
        rows = (scores.block(piece).scores[0] for piece in pieces)
        return sum((own @ profile @ own for own in rows), np.zeros(scores.samples))

    operator = LinearOperator((scores.samples,) * 2, product, dtype=float)
    start = np.random.default_rng(0).normal(size=scores.samples)
    profile = eigsh(operator, 1, v0=start, tol=_PRECISION)[1][:, 0]
    loadings, seen = [], np.zeros(scores.samples, bool)
    for block in map(scores.block, pieces):
        loadings.append(block.scores[0] @ profile)
        seen |= True if block.present is None else block.present.any(axis=0)
    joined = np.concatenate(loadings)
    # Two opposed members cancel, and then the first decides.
    sign = np.sign(joined.sum().round(6)) or np.sign(joined[0])
    return np.where(seen, sign * profile * np.sqrt(seen.sum()), np.nan), sign * joined


def _trait_values(study: Study, traits: Labels | list[Labels] | None) -> list[tuple]:
    """The name, the label and the values of each number, and of each label's indicator."""
    listed = [] if traits is None else traits if isinstance(traits, list) else [traits]
    if len(listed) == len(study.rows.given) and all(map(pd.api.types.is_scalar, listed)):
        listed = [listed]
    found: list[tuple] = []
    for frame in (study.rows.look_up(part, "traits") for part in listed):
        for name, column in frame.apply(numbers_in).items():
            if not is_label(column.dropna()):
                found.append((str(name), None, column.to_numpy(float, na_value=np.nan)))
                continue
            codes, labels = pd.factorize(as_labels(column.to_frame(), "traits"), sort=True)
            if len(labels) > MOST_LABELS:
                raise InputError(
                    f"The trait {name!r} has {len(labels):,} labels, and at most {MOST_LABELS} are "
                    "allowed. Leave it out, or give it as numbers."
                )
            # Of two labels, each would repeat the other's test.
            for code in range(len(labels) == 2, len(labels)):
                found.append((str(name), labels[code], np.where(codes < 0, np.nan, codes == code)))
    return found


def _against_traits(
    study: Study, profiles: np.ndarray, labels: pd.Index, traits: list[tuple]
) -> pd.DataFrame:
    """Each pair of a profile and a trait gets the test that `infer` gives to two variables."""
    columns = ["community", "trait", "label", "correlation", "n", "p_value", "q_value"]
    if not traits:
        return pd.DataFrame(columns=columns)
    names, trait_labels, values = map(list, zip(*traits, strict=True))
    tables = [profiles, np.array(values)]
    tables = news(tables)[0] if study.serial else tables
    method = Smooth("gaussian", tables, replace(study.covariates, slack_factors=None), study.serial)
    tile = Tile(np.arange(len(profiles)), len(profiles) + np.arange(len(traits)))
    estimates = method.estimate(tile)
    tested = np.isfinite(estimates.values) & ~method.constant[tile.columns]
    p = LEVELS[method.levels(tile, estimates, tested, 0)][tested]
    row, column = np.nonzero(tested)
    assert estimates.trend is not None
    shared = np.isfinite(tables[0]).astype(float) @ np.isfinite(tables[1]).T
    found = [
        labels[row],
        pd.array(names, TEXT)[column],
        pd.array(trait_labels, TEXT)[column],
        estimates.trend[tested],
        shared[tested].astype(np.int64),
        p,
        multiple_testing.adjust(p),
    ]
    table = pd.DataFrame(dict(zip(columns, found, strict=True)))
    return table.sort_values(["p_value", "community", "trait", "label"], ignore_index=True)
