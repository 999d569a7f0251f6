"""Checkpoints, pinned to one revision and found without importing PyTorch."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surefoot._utils.part import Part
from surefoot.encode.cache import Cache
from surefoot.errors import InputError

DEFAULT_CHECKPOINT = "google/siglip-base-patch16-224"
DINOV2_CHECKPOINT = "facebook/dinov2-small"

_FILE_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")
_WEIGHT_FILES = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
LANGUAGE_MODEL_TYPES = ("siglip", "clip")


@dataclass(frozen=True)
class Checkpoint:
    """A hub name with its commit, or a folder with a digest of its files."""

    name: str
    revision: str
    is_folder: bool = False

    @classmethod
    def resolve(cls, name: str | os.PathLike[str]) -> "Checkpoint":
        """Pin a hub name or a folder. A hub name that was downloaded before needs no network."""
        folder = Path(name)
        if (folder / "config.json").is_file():
            with Cache() as cache:
                digests = [f.name.encode() + cache.digest_of(str(f)) for f in _files(folder)]
            return cls(str(folder.resolve()), hashlib.sha256(b"".join(digests)).hexdigest(), True)
        if folder.exists() or folder.is_absolute() or str(name).startswith("."):
            raise InputError(
                f"{name} is not a checkpoint folder with a config.json. "
                f"Give such a folder, or a hub name such as {DEFAULT_CHECKPOINT}."
            )
        for config in _hub_files(str(name), ["config.json"], None):
            return cls(str(name), config.parent.name)  # the hub's cache has snapshots/COMMIT
        raise InputError(f"Cannot load the checkpoint {name}: it has no config.json.")

    def file(self, *names: str) -> Path:
        """The first of these files that it has. The hub is asked only if none of them is here."""
        if self.is_folder:
            found: Iterator[Path] = (
                file for name in names if (file := Path(self.name, name)).is_file()
            )
        else:
            found = _hub_files(self.name, names, self.revision)
        for file in found:
            return file
        raise InputError(f"Cannot load the checkpoint {self.name}: it has no {names[0]}.")

    def settings(self, *names: str) -> dict[str, Any]:
        """The content of the first of these JSON files that it has."""
        file = self.file(*names)
        with self.reading(file):
            return dict(json.loads(file.read_bytes()))

    def processor_settings(self) -> dict[str, Any]:
        """Its image processor's settings, which newer checkpoints keep inside the processor's."""
        settings = self.settings("preprocessor_config.json", "processor_config.json")
        return settings.get("image_processor", settings)

    def weight_files(self) -> list[Path]:
        """The file with its weights, or each shard."""
        file = self.file(*_WEIGHT_FILES)
        if file.suffix != ".json":
            return [file]
        return [self.file(name) for name in set(self.settings(file.name)["weight_map"].values())]

    def check_type(self, model_types: Sequence[str] = LANGUAGE_MODEL_TYPES) -> None:
        """Refuse another architecture, before its weights are downloaded."""
        found = self.settings("config.json").get("model_type")
        if found not in model_types:
            wanted = " or ".join(model_types)
            raise InputError(f"{self.name} is a {found} model. Give a {wanted} checkpoint.")

    @contextmanager
    def reading(self, file: Path | None = None) -> Iterator[None]:
        """Report any failure to read its files as one line."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            cause = str(error).strip().partition("\n")[0]
            where = f" {file} is damaged:" if file else ""
            raise InputError(f"Cannot load the checkpoint {self.name}:{where} {cause}") from error

    def to_part(self) -> Part:
        """The stored form. A folder is named by the copy that `copy_into` leaves in the model."""
        if self.is_folder:
            return Part("folder", {"name": self._copy_name, "revision": self.revision})
        return Part("hub", {"name": self.name, "revision": self.revision})

    @classmethod
    def from_part(cls, part: Part, model_folder: Path) -> "Checkpoint":
        """Rebuild what `to_part` stored in `model_folder`."""
        name, revision = part.settings["name"], part.settings["revision"]
        if part.kind == "hub":
            return cls(name, revision)
        checkpoint = cls.resolve(model_folder.absolute() / Path(name).name)
        if checkpoint.revision != revision:
            raise InputError(f"{checkpoint.name} has changed since the model was saved.")
        return checkpoint

    def copy_into(self, model_folder: Path) -> None:
        """Give a model its own copy of a local checkpoint, which other machines do not have."""
        target = model_folder / self._copy_name
        if not self.is_folder or target.exists():
            return
        scratch = model_folder / f".{self._copy_name}"
        scratch.mkdir(parents=True, exist_ok=True)
        for file in _files(Path(self.name)):
            shutil.copyfile(file, scratch / file.name)
        scratch.rename(target)

    @property
    def _copy_name(self) -> str:
        return f"checkpoint-{self.revision[:16]}"


def _files(folder: Path) -> list[Path]:
    return sorted(f for f in folder.absolute().iterdir() if f.suffix in _FILE_SUFFIXES)


def _hub_files(repository: str, names: Sequence[str], revision: str | None) -> Iterator[Path]:
    """Those of the files that were downloaded before, and then those that can be."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        for name in names:
            if isinstance(file := try_to_load_from_cache(repository, name, revision=revision), str):
                yield Path(file)
        for name in names:
            with suppress(RemoteEntryNotFoundError):
                yield Path(hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # the hub client has many errors, for names, access and network
        raise InputError(
            f"Cannot get {name} of the checkpoint {repository!r} ({type(error).__name__}). Check "
            "its name and your connection, or give a local folder with --model. Before going "
            "offline, run `surefoot download`."
        ) from error
