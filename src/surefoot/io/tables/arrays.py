"""NPY and NPZ files: mapped rather than loaded, and written a chunk at a time."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from surefoot.errors import InputError
from surefoot.io.store.outputs import output_path
from surefoot.io.tables.table import HEAD_ROWS, Table

MAP_FROM_BYTES = 2**26  # smaller NPZ members are read, which also verifies their checksum


class Archive(Mapping[str, np.ndarray]):
    """The arrays of an NPZ file, each read when asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _reading(path), zipfile.ZipFile(path) as archive:
            self._members = {m.filename.removesuffix(".npy"): m for m in archive.infolist()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, name: str) -> np.ndarray:
        member = self._members[name]
        with _reading(self.path, name), zipfile.ZipFile(self.path) as archive:
            if member.compress_type == zipfile.ZIP_STORED and member.file_size > MAP_FROM_BYTES:
                return self._mapped(member)
            with archive.open(member) as file:
                return npy.read_array(file, allow_pickle=False)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def shape(self, name: str) -> tuple[int, ...]:
        """An array's shape, without reading it."""
        with (
            _reading(self.path, name),
            zipfile.ZipFile(self.path) as archive,
            archive.open(self._members[name]) as file,
        ):
            return _header(file)[0]

    def _mapped(self, member: zipfile.ZipInfo) -> np.ndarray:
        with self.path.open("rb") as file:
            # A member's 30-byte header ends with the lengths of the two fields that follow it.
            file.seek(member.header_offset + 26)
            file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
            shape, fortran, dtype = _header(file)
            if dtype.hasobject:
                raise ValueError("Python objects")
            return np.memmap(self.path, dtype, "r", file.tell(), shape, "F" if fortran else "C")


class ArrayTable(Table):
    """Those of some named arrays that have one value for each of `rows` rows."""

    def __init__(self, path: Path, arrays: Mapping[str, Any], rows: int) -> None:
        self.path, self._arrays, self._rows = path, arrays, rows
        shape = arrays.shape if isinstance(arrays, Archive) else lambda name: arrays[name].shape
        self.names = [n for n in arrays if n != "classes" and shape(n) in ((rows,), (rows, 1))]

    def __len__(self) -> int:
        return self._rows

    @cached_property
    def head(self) -> dict[str, list[str]]:  # type: ignore[override]
        head: dict[str, list[str]] = {name: [] for name in self.names}
        for name in self.names:
            with suppress(InputError):  # pickled, which matters only if the column is needed
                head[name] = _as_text(self.array(name)[:HEAD_ROWS])
        return head

    def text(self, name: str) -> list[str]:
        return _as_text(self.array(name))

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        columns = [self.array(name) for name in names]
        for name, column in zip(names, columns, strict=True):
            if column.dtype.kind not in "biuf":
                raise InputError(f"{name!r} in {self.path} does not hold numbers.")
        return np.stack(columns, axis=1)

    def column(self, name: str) -> np.ndarray:
        return self.array(name)

    def array(self, name: str) -> np.ndarray:
        values = self._arrays[self.require(name)].ravel()
        if values.dtype.kind == "S":
            return np.strings.decode(values, errors="backslashreplace")
        return values.astype(str) if values.dtype == object else values


def _as_text(values: np.ndarray) -> list[str]:
    cells = values.astype(str)
    cells[values != values] = ""  # NaN and NaT
    return list(cells.tolist())


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    first = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)


def read_npy(path: Path) -> np.ndarray:
    """Map an NPY file."""
    with _reading(path):
        return npy.open_memmap(path, mode="r")


def write_npy(path: Path, blocks: Iterable[np.ndarray], rows: int) -> None:
    """Write consecutive blocks of rows as one array, never holding more than one."""
    with output_path(path) as scratch, scratch.open("wb") as file:
        _stream(file, blocks, rows)


def write_npz(
    path: Path, name: str, blocks: Iterable[np.ndarray], rows: int, others: Mapping[str, np.ndarray]
) -> None:
    """`write_npy` into the member `name` of an archive, beside `others`."""
    with output_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
            _stream(file, blocks, rows)
        for key, values in others.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, values, allow_pickle=False)


def _stream(file: IO[bytes], blocks: Iterable[np.ndarray], rows: int) -> None:
    for index, block in enumerate(map(np.ascontiguousarray, blocks)):
        if index == 0:
            header = npy.header_data_from_array_1_0(block) | {"shape": (rows, *block.shape[1:])}
            npy.write_array_header_1_0(file, header)
        file.write(block.data)


@contextmanager
def _reading(path: Path, member: str = "") -> Iterator[None]:
    where = f"{member!r} in {path}" if member else path
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing.") from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error, MemoryError) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{where} holds Python objects, which only pickle can read. "
                "Save it after .astype(str) or .astype(float)."
            ) from error
        raise InputError(f"{where} is damaged or is not a NumPy file: {error}") from error
