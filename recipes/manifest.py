"""The image sets of manifest.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ImageSet:
    """One entry.

    Attributes:
        size: The number of images in train/ and in test/.
        repository, commit: Its source on GitHub.
        reader: The function in `recipes.data.sources` that lists the source's images.
        precision: What its features are computed in.
    """

    name: str
    shows: str
    credit: str
    licence: str
    sample: str
    size: list[int]
    repository: str = ""
    commit: str = ""
    reader: str = ""
    template: str = ""
    precision: str = "int8"


MANIFEST = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
IMAGE_SETS = {name: ImageSet(name=name, **entry) for name, entry in MANIFEST["images"].items()}
