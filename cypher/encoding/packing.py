"""Plain data to bytes and back, exactly. Unlike pickle, reading runs no code."""

import datetime
import io
import json
import zipfile
import zlib
from lzma import LZMAError
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytz
from neo4j import spatial, time

from interplex.core.errors import InputError, StoreError
from interplex.core.text import TEXT

#: What zipfile raises depends on which byte is wrong.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
    EOFError,
    OSError,
    KeyError,
    RuntimeError,
    ValueError,
)
_TAG = "\0"
_TEMPORAL: dict[str, Any] = {
    "Timestamp": pd.Timestamp,
    "datetime": datetime.datetime,
    "date": datetime.date,
    "time": datetime.time,
}


def objects(values: Any) -> np.ndarray:
    """A flat array of objects, even if they are lists of equal length."""
    return np.fromiter(values, dtype=object, count=len(values))


def pack(value: Any) -> bytes:
    """Pack JSON values, with arrays, tables, bytes and dates anywhere among them."""
    arrays: list[np.ndarray] = []

    def lift(item: Any) -> Any:
        if isinstance(item, np.ndarray) and item.dtype.kind not in "OT":
            arrays.append(item)
            return {_TAG: ["array", len(arrays) - 1]}
        if isinstance(item, np.generic):
            return item.item()
        return {_TAG: _take_apart(item)}

    text = json.dumps(value, default=lift, ensure_ascii=False).encode()
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, text=np.frombuffer(text, np.uint8))
    return buffer.getvalue()


def check_packed(data: bytes) -> None:
    """Raise one of `DAMAGE` unless the checksums hold, which is far quicker than unpacking."""
    with zipfile.ZipFile(io.BytesIO(data)) as arrays:
        for name in {"text.npy", *arrays.namelist()}:
            arrays.read(name)


def unpack(data: bytes) -> Any:
    try:
        return _unpack(data)
    except DAMAGE as error:
        raise StoreError(
            "An InterplexData node of this dataset is damaged. Drop the dataset, and restore it "
            "from a backup."
        ) from error


def _unpack(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as arrays:

        def array(name: str) -> np.ndarray:
            # Read whole, so that its checksum is tested before NumPy trusts its header.
            return np.load(io.BytesIO(arrays.read(f"{name}.npy")))

        def lower(item: dict[str, Any]) -> Any:
            if _TAG not in item:
                return item
            form, *parts = item[_TAG]
            return array(f"arr_{parts[0]}") if form == "array" else _put_together(form, *parts)

        return json.loads(array("text").tobytes(), object_hook=lower)


def packable(value: Any) -> Any:
    """Tag a property's value, since JSON would take the driver's points and spans for lists."""
    match value:
        case str() | int() | float():
            return value
        case list():
            return [packable(item) for item in value]
        case spatial.Point():
            return {_TAG: ["point", isinstance(value, spatial.WGS84Point), list(value)]}
        case time.Duration():
            return {_TAG: ["span", value.months, value.days, value.seconds, value.nanoseconds]}
        case time.DateTime() | time.Date() | time.Time():
            zone = getattr(getattr(value, "tzinfo", None), "zone", None)
            return {_TAG: ["moment", type(value).__name__, value.iso_format(), zone]}
    return value


def _take_apart(item: Any) -> list[Any]:
    if isinstance(item, np.ndarray):
        values = item.ravel().tolist()
        if values and all(isinstance(one, np.ndarray) and one.ndim == 1 for one in values):
            return ["ragged", np.concatenate(values), np.fromiter(map(len, values), np.int64)]
        return ["objects", values, item.shape]
    if isinstance(item, bytes | bytearray):
        return ["bytes", np.frombuffer(item, np.uint8)]
    if isinstance(item, pd.DataFrame):
        # Arrow would refuse or retype columns of objects, and labels that are not text.
        table = item.set_axis(list(map(str, range(item.shape[1]))), axis=1)
        loose = {name: table[name].to_numpy() for name in table if table[name].dtype == object}
        typed, buffer = (
            pa.Table.from_pandas(table.assign(**dict.fromkeys(loose, False))),
            io.BytesIO(),
        )
        with pa.ipc.new_stream(buffer, typed.schema) as stream:
            stream.write_table(typed.combine_chunks())
        return ["table", buffer.getvalue(), loose, list(item.columns), item.columns.name]
    if isinstance(item, pd.api.extensions.ExtensionArray | pd.Index | pd.Series):
        return ["column", pd.DataFrame({"values": pd.array(item)})]
    if item is pd.NA or item is pd.NaT:
        return ["gap"]
    if type(item).__name__ in _TEMPORAL:
        return [type(item).__name__, item.isoformat()]
    raise InputError(f"A value of type {type(item).__name__} cannot be stored.")


def _put_together(form: str, *parts: Any) -> Any:
    match form:
        case "ragged":
            values, lengths = parts
            ends = np.cumsum(lengths).tolist()
            return objects([values[a:b] for a, b in zip([0, *ends], ends, strict=False)])
        case "objects":
            return objects(parts[0]).reshape(parts[1])
        case "bytes":
            return parts[0].tobytes()
        case "table":
            typed, loose, labels, title = parts
            table = pa.ipc.deserialize_pandas(typed)
            # Under pandas 2, Arrow gives text back as objects.
            table = table.astype({name: TEXT for name in table if table[name].dtype == object})
            for name, values in loose.items():
                table[name] = pd.Series(values, table.index, dtype=object)
            return table.set_axis(pd.Index(labels, name=title), axis=1)
        case "column":
            return parts[0]["values"].array
        case "point":
            return (spatial.WGS84Point if parts[0] else spatial.CartesianPoint)(parts[1])
        case "span":
            months, days, seconds, nanoseconds = parts
            return time.Duration(months=months, days=days, seconds=seconds, nanoseconds=nanoseconds)
        case "moment":
            name, text, zone = parts
            types: Any = {"DateTime": time.DateTime, "Date": time.Date, "Time": time.Time}
            moment = types[name].from_iso_format(text)
            # zoneinfo would read the driver's DateTime as if it were a C datetime, and can crash.
            return moment.as_timezone(pytz.timezone(zone)) if zone else moment
        case "gap":
            return None
    return _TEMPORAL[form].fromisoformat(parts[0])
