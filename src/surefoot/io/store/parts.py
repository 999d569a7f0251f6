"""Parts on disk, as safetensors and JSON with a format version."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from surefoot._utils.part import Part
from surefoot.errors import InputError
from surefoot.io.store.atomic import atomic_path, check_writable
from surefoot.io.store.outputs import output_path

FORMAT_VERSION = 2
MANIFEST = "model.json"
# What a save that was stopped leaves, and hidden files.
UNFINISHED = re.compile(r"arrays-[0-9a-f]{16}\.safetensors|checkpoint-[0-9a-f]{8,}|\..*")


def save_file(part: Part, path: str | os.PathLike[str]) -> None:
    """Write `part` as one safetensors file, whose header holds the JSON."""
    manifest, arrays = _flatten(part)
    with output_path(path) as scratch:
        scratch.write_bytes(save(arrays, metadata={"surefoot": json.dumps(manifest)}))


def load_file(path: str | os.PathLike[str]) -> Part:
    """Read what `save_file` wrote."""
    with reading(path), safe_open(path, "numpy") as stored:
        return _rebuild(json.loads(stored.metadata()["surefoot"]), stored, path)


def check_model_folder(folder: Path) -> None:
    """Refuse a place where a model cannot be saved, or where it would mix with other files."""
    check_writable(folder / MANIFEST)
    entries = folder.iterdir() if folder.is_dir() and not is_model(folder) else ()
    if not all(UNFINISHED.fullmatch(entry.name) for entry in entries):
        raise InputError(f"{folder} holds other files. Give a new or empty folder.")


def is_model(folder: Path) -> bool:
    """Whether Surefoot has saved a model in `folder`. Other tools write a model.json too."""
    manifest = folder / MANIFEST
    return manifest.is_file() and b'"arrays_file"' in manifest.read_bytes()


def save_folder(part: Part, folder: str | os.PathLike[str]) -> None:
    """Write `part` as a model folder. An earlier model there stays whole until the last step."""
    folder = Path(folder)
    check_model_folder(folder)
    manifest, arrays = _flatten(part)
    content = save(arrays)
    name = _arrays_name(content)
    earlier = set(folder.glob("arrays-*.safetensors")) - {folder / name}
    with atomic_path(folder / name) as scratch:
        scratch.write_bytes(content)
    with atomic_path(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps({**manifest, "arrays_file": name}, indent=1), "utf-8")
    for stale in earlier:
        stale.unlink(missing_ok=True)


def load_folder(folder: str | os.PathLike[str]) -> Part:
    """Read what `save_folder` wrote."""
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Run `surefoot fit`.")
    with reading(folder):
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        _check_version(manifest, folder)
        arrays = folder / Path(manifest["arrays_file"]).name
        if _arrays_name(arrays.read_bytes()) != arrays.name:
            raise ValueError(f"{arrays.name} does not match its checksum")
        with safe_open(arrays, "numpy") as stored:
            return _rebuild(manifest, stored, folder)


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any failure to make sense of stored data into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or was not saved by Surefoot: {error}") from error


def _arrays_name(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def _flatten(root: Part) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}

    def describe(part: Part, prefix: str) -> dict[str, Any]:
        arrays.update({prefix + k: np.asarray(v, order="C") for k, v in part.arrays.items()})
        return {
            "kind": part.kind,
            "settings": part.settings,
            "arrays": list(part.arrays),
            "parts": {k: describe(v, f"{prefix}{k}/") for k, v in part.parts.items()},
        }

    return {"format_version": FORMAT_VERSION, **describe(root, "")}, arrays


def _check_version(manifest: dict[str, Any], path: str | os.PathLike[str]) -> None:
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {manifest['format_version']}, but this Surefoot reads "
            f"up to {FORMAT_VERSION}. Upgrade Surefoot."
        )


def _rebuild(manifest: dict[str, Any], stored: Any, path: str | os.PathLike[str]) -> Part:
    _check_version(manifest, path)

    def build(entry: dict[str, Any], prefix: str) -> Part:
        return Part(
            entry["kind"],
            entry["settings"],
            {k: stored.get_tensor(prefix + k) for k in entry["arrays"]},
            {k: build(v, f"{prefix}{k}/") for k, v in entry["parts"].items()},
        )

    return build(manifest, "")
