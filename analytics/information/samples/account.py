"""The account of an inference: its options as plain values, and what passed each stage."""

from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.layer import Layer
from interplex.core.network import Network

#: A longer list is recorded by its length.
_MOST_LISTED = 5000
#: These options hold a value for each sample, variable or pair.
_TABLES = ("by", "split", "adjust", "nodes", "pairs")
_STAGES = {
    "tested": "pairs tested",
    "significant": "significant",
    "above_threshold": "above the threshold",
    "strongest": "of them among the strongest",
    "indirect": "indirect",
    "kept": "kept",
}


def rereadable(option: Any) -> Any:
    """An option is read twice, to use it and to record it."""
    return list(option) if isinstance(option, Iterator) else option


def described(call: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The call, the version and the options, as JSON values."""
    plain = {
        name: _table(value) if name in _TABLES else _plain(value) for name, value in options.items()
    }
    if isinstance(plain.get("regulators"), list):
        plain["regulators"] = sorted(map(str, plain["regulators"]))
    return {"call": call, "version": version("interplex"), "options": plain}


def stage_note(name: str, stages: Counter[str]) -> tuple[dict[str, int], str]:
    """The counts, and a sentence that also says which stage left an empty layer empty."""
    passed = {stage: int(stages[stage]) for stage in _STAGES if stage in stages}
    parts = [f"{count:,} {_STAGES[stage]}" for stage, count in passed.items()]
    note = f"{name}: " + ", ".join(parts)
    counts = {"pairs_tested" if stage == "tested" else stage: n for stage, n in passed.items()}
    if thin := int(stages["pairs"] - stages["tested"]):
        counts["pairs_with_too_few_samples"] = thin
        note += f"; {thin:,} pairs share too few samples for an estimate"
    if not stages["kept"]:
        if not stages["pairs"]:
            why = "it has no pair of variables that both vary and may be linked"
        elif not stages["tested"]:
            why = "no pair shares enough samples"
        elif passed.get("significant") == 0:
            why = "no pair is significant; that takes more samples, fewer pairs or a higher level"
        elif passed.get("above_threshold") == 0:
            why = "no weight is above the threshold"
        else:
            why = "no pair passes all the rules at once"
        note += f". It is empty because {why}"
    return counts, f"{note}."


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        keys = {"_".join(key) if isinstance(key, tuple) else str(key): key for key in value}
        return {name: _plain(value[keys[name]]) for name in sorted(keys)}
    if pd.api.types.is_list_like(value):
        listed = list(value)
        return (
            list(map(_plain, listed)) if len(listed) <= _MOST_LISTED else f"{len(listed):,} values"
        )
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def _table(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Layer | Network):
        return "the links of a network"
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value):,} rows: {', '.join(sorted(map(str, value)))}"
    if isinstance(value, pd.Series) and value.name is not None:
        return str(value.name)
    parts = list(value.values() if isinstance(value, Mapping) else value)
    others = [part for part in parts if not isinstance(part, pd.DataFrame | pd.Series)]
    # The names of columns are distinct, where labels repeat.
    named = all(isinstance(part, str) for part in others) and len(set(others)) == len(others)
    return sorted(map(_table, parts)) if named else f"{len(parts):,} values"
