"""Arrays as bytes, for the store's binary columns. Nothing here is pickled."""

import io
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

Arrays = Mapping[str, np.ndarray]

_ELEMENT = np.dtype([("length", ">i4"), ("value", ">f8")])
_FLOAT8_OID = 701
_HEADER_BYTES = 20


def pack(arrays: Arrays) -> bytes:
    """Return the arrays in NumPy's npz format.

    Float arrays are not compressed, since the saving is not worth the time. The others, such as trees and
    extensions, shrink severalfold.
    """
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", compresslevel=1) as archive:
        for name, array in zip(arrays, map(np.asarray, arrays.values()), strict=True):
            archive.compression = ZIP_STORED if array.dtype.kind == "f" else ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(packed: bytes) -> dict[str, np.ndarray]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        return dict(archive)


def float_array_bytes(values: np.ndarray) -> bytes:
    """Return PostgreSQL's binary form of a float8[]."""
    elements = np.empty(len(values), _ELEMENT)
    elements["length"] = 8
    elements["value"] = values
    return np.array([1, 0, _FLOAT8_OID, len(values), 1], ">i4").tobytes() + elements.tobytes()


def float_array(sent: bytes) -> np.ndarray:
    """Read what array_send gives for a float8[] without NULLs."""
    return np.frombuffer(sent, _ELEMENT, offset=_HEADER_BYTES)["value"].astype(float)
