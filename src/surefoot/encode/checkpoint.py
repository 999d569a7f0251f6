"""Checkpoints, pinned to one revision and found without importing PyTorch."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from surefoot._utils.part import Part
from surefoot.encode.cache import Cache
from surefoot.errors import InputError

DEFAULT_CHECKPOINT = "google/siglip-base-patch16-224"
DINOV2_CHECKPOINT = "facebook/dinov2-small"

_FILE_SUFFIXES = (".json", ".safetensors", ".bin", ".model", ".txt")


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
        return cls(str(name), _hub_revision(str(name)))

    @property
    def location(self) -> dict[str, str]:
        """Arguments for `from_pretrained`."""
        revision = {} if self.is_folder else {"revision": self.revision}
        return {"pretrained_model_name_or_path": self.name, **revision}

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


def _hub_revision(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
        if not isinstance(config, str):
            config = hf_hub_download(name, "config.json")
    except Exception as error:  # the hub client has many errors, for names, access and network
        raise InputError(
            f"Cannot get the checkpoint {name!r} ({type(error).__name__}). "
            "Check its name and your connection, or give a local folder with --model."
        ) from error
    return Path(config).parent.name  # the hub's cache keeps files in snapshots/COMMIT
