from contextlib import suppress

import numpy as np
import pandas as pd
import pytz
from neo4j.time import DateTime

from interplex.core.errors import StoreError
from interplex.core.text import TEXT
from interplex.cypher.encoding.packing import pack, packable, unpack


def test_a_moment_keeps_its_zone_in_the_drivers_own_form():
    moment = pytz.timezone("Europe/Paris").localize(DateTime(2024, 7, 1, 12, 0, 0, 123456789))
    back = unpack(pack(packable(moment)))
    assert (back, back.tzinfo.zone, back.iso_format()) == (
        moment,
        "Europe/Paris",
        moment.iso_format(),
    )


def test_a_damaged_header_never_gives_another_array():
    whole = pack(values := np.arange(9999.0))
    for at in range(whole.index(b"NUMPY"), whole.index(b"NUMPY") + 80):
        for byte in b"1", b"(":
            with suppress(StoreError):
                assert np.array_equal(unpack(whole[:at] + byte + whole[at + 1 :]), values)


def test_a_table_of_text_in_chunks_comes_back():
    table = pd.concat([pd.DataFrame({"a": pd.array(["x", None], dtype=TEXT)})] * 2)
    for rows in (table, table[:0]):
        pd.testing.assert_frame_equal(unpack(pack(rows)), rows)
