"""NPY and NPZ files: mapped rather than loaded, and written a chunk at a time."""

import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from surefoot.errors import InputError
from surefoot.io.store.outputs import output_path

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

    def _mapped(self, member: zipfile.ZipInfo) -> np.ndarray:
        with self.path.open("rb") as file:
            # A member's 30-byte header ends with the lengths of the two fields that follow it.
            file.seek(member.header_offset + 26)
            file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
            first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            shape, fortran, dtype = read_header(file)
            if dtype.hasobject:
                raise ValueError("Python objects")
            return np.memmap(self.path, dtype, "r", file.tell(), shape, "F" if fortran else "C")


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
