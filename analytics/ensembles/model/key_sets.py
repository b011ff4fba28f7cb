"""Sets of pairs' keys, for asking after many pairs at once."""

import numpy as np

_FLAGS_PER_KEY = 16
# Keys that fill at least this share of their range get a table with a place for every key.
_DENSE = 1 / 6
# Fibonacci hashing: 2⁶⁴ over the golden ratio spreads any regular keys evenly.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class KeySet:
    """For keys of which few are in the set. Flags turn most away, without a binary search."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = np.sort(keys)
        self._bits = (_FLAGS_PER_KEY * len(keys) + 1).bit_length()
        self._flags = np.zeros(2**self._bits, bool)
        self._flags[self._places(self.keys)] = True

    def holds(self, keys: np.ndarray) -> np.ndarray:
        held = self._flags.take(self._places(keys))
        likely = keys[held]
        held[held] = self.keys.take(np.searchsorted(self.keys, likely), mode="clip") == likely
        return held

    def _places(self, keys: np.ndarray) -> np.ndarray:
        return (keys.view(np.uint64) * _GOLDEN >> np.uint64(64 - self._bits)).view(np.int64)


class KeyIndex:
    """Where keys stand among some sorted, distinct ones."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self._places = keys, None
        if len(keys) > _DENSE * keys[-1]:
            self._places = np.full(keys[-1] + 2, -1, np.int32)
            self._places[keys] = np.arange(len(keys), dtype=np.int32)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The place of each key, or -1."""
        if self._places is not None:
            return self._places.take(keys, mode="clip")
        places = np.searchsorted(self._keys, keys)
        places[self._keys.take(places, mode="clip") != keys] = -1
        return places
