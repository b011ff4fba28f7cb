"""The findings on communities: which there are, and what they stand for."""

from collections.abc import Iterator

import pandas as pd

from interplex.core.results import Record
from interplex.plots.drawing.values import SIGNIFICANT
from interplex.plots.drawing.words import count, listed, number
from interplex.plots.report.contents import FEATURED_LAYERS, MOST_NAMED, Contents


def communities(contents: Contents) -> Iterator[str]:
    # Those that were found in each layer apart have no single modularity.
    found = [one for one in contents.whole("measure") if "community_count" in one.summary]
    for record in found[-FEATURED_LAYERS:]:
        sizes = record.tables["communities"].nodes
        if sizes.empty:
            continue
        column = record.options["groups"]
        fits = [f"“{name}”" for name in (record.options["null"] or {}).values() if name]
        given = f"the fit {listed(list(dict.fromkeys(fits)))}" if fits else "the degrees"
        yield (
            f"Given {given}, {f'the column {column}' if column else 'a search'} divides "
            f"{record.layer or 'the network'} into {_communities(len(sizes))} (“{record.name}”), "
            f"with a modularity of {number(record.summary['modularity'])}. The largest has "
            f"{count(sizes.max(), 'node')}. {_against_noise(record)}"
        )


def _against_noise(record: Record) -> str:
    if pd.isna(p := record.summary.get("p_value", float("nan"))):
        return "They have not been tested against noise."
    verdict = "clearer than" if p <= SIGNIFICANT else "not clearly better than"
    z, samples = number(record.summary["z"]), record.options.get("samples")
    if samples and SIGNIFICANT < p < 2 / (1 + samples):
        return f"They beat all {samples} rewired networks (z = {z}), which are too few for a test."
    return f"They are {verdict} those of rewired networks (z = {z}, p = {p:.2g})."


def enrichment(contents: Contents) -> Iterator[str]:
    for record in contents.whole("enrichment")[-FEATURED_LAYERS:]:
        # With fdr=1 the table lists every overlap, which does not make each a finding.
        rate, terms = min(record.options["fdr"], SIGNIFICANT), record.tables["terms"]
        best = terms[terms.q_value <= rate].drop_duplicates("community")
        parts = [
            f"community {row.community} in {row.set} ({count(row.overlap, 'node')} against "
            f"{number(row.expected)} expected, q = {row.q_value:.2g})"
            for row in best.itertuples()
        ]
        sets = f" of {record.options['sets']}" if record.options["sets"] else ""
        yield _clear(record, rate, parts, f"rich in a set{sets}")


def profiles(contents: Contents) -> Iterator[str]:
    for record in contents.whole("profiles")[-FEATURED_LAYERS:]:
        if (traits := record.tables["traits"]).empty:
            continue
        best = traits[traits.q_value <= SIGNIFICANT].drop_duplicates("community")
        parts = [
            f"community {row.community} to {row.trait}"
            f"{'' if pd.isna(row.label) else f' = {row.label}'} "
            f"(r = {number(round(row.correlation, 2))}, q = {row.q_value:.2g})"
            for row in best.itertuples()
        ]
        yield _clear(record, SIGNIFICANT, parts, "tied to a trait of the samples")


def _clear(record: Record, rate: float, parts: list[str], claim: str) -> str:
    """A sentence on the communities that pass a test, each with its clearest finding."""
    origin = "" if record.fit is None else f" of “{record.fit.name}”"
    subject = f"{_communities(len(parts))}{origin}" if parts else f"no community{origin}"
    named = f": {listed(parts, MOST_NAMED)}" if parts else ""
    verb = "are" if len(parts) > 1 else "is"
    return f"At a false discovery rate of {100 * rate:g}%, {subject} {verb} {claim}{named}."


def _communities(many: int) -> str:
    return f"{many:,} communit{'y' if many == 1 else 'ies'}"
