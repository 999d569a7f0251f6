"""Rebuild every shipped weight: gather the manifest's data, compute features, and fit."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recipes import refit_motion, refit_presence, score_estimator
from recipes.data import folders
from recipes.features import write_features
from recipes.head import fitting as head
from recipes.manifest import IMAGE_SETS, MANIFEST, ImageSet

ROOT = Path(__file__).resolve().parents[1]


def gather(entry: ImageSet, given: Path, work: Path) -> None:
    """Put a set's images and features in `work`, unless they are there."""
    images, features = Path("images", entry.name), Path("features", f"{entry.name}.npz")
    for member in images, features:
        copy_given(given / member, work / member)
    if entry.reader and not (work / images).exists():
        source = work / "sources" / entry.name
        if not source.exists():
            with finished(source) as scratch:
                folders.clone(entry, scratch)
        with finished(work / images) as scratch:
            folders.build(entry, source, scratch)
    size = [len(list((work / images).glob(f"{side}/*/*"))) for side in ("train", "test")]
    if size != entry.size:
        raise SystemExit(
            f"{entry.name} has {size} train and test images, but the manifest says {entry.size}. "
            f"Check --data, which is {given}, and remove {work / images}."
        )
    if not (work / features).exists():
        with finished(work / features) as scratch:
            write_features(work / images, scratch, entry.precision)


def copy_given(source: Path, target: Path) -> None:
    """Copy a file or folder, if there is one and it is not copied yet."""
    if source.exists() and not target.exists():
        with finished(target) as scratch:
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, scratch)


@contextmanager
def finished(target: Path) -> Iterator[Path]:
    """A scratch name that becomes `target` on success, so that a stopped run can be repeated."""
    scratch = target.with_name(f"unfinished-{target.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    yield scratch
    scratch.rename(target)


def fit_head(work: Path) -> None:
    head.main(work / "features")


def fit_estimator(work: Path) -> None:
    score_estimator.main(work, work / "features", work / "generated-shifts")


def fit_traps(work: Path) -> None:
    refit_motion.main(work / "images")
    refit_presence.main(work / "images")  # reads the new weights of motion


FITS = {"head": fit_head, "estimator": fit_estimator, "traps": fit_traps}


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipes", description=__doc__)
    given, work = ROOT.parent / "shared" / "data", ROOT / "build" / "data"
    parser.add_argument("--data", type=Path, default=given, help="the sets that have no reader")
    parser.add_argument("--work", type=Path, default=work, help="where all the data is gathered")
    parser.add_argument("--only", choices=["data", *FITS], help="do just this part")
    options = parser.parse_args()

    for entry in IMAGE_SETS.values():
        print(f"Gathering {entry.name}", flush=True)
        gather(entry, options.data, options.work)
    for name in MANIFEST["scores"]:
        copy_given(options.data / name, options.work / name)
    for name, fit in FITS.items():
        if options.only in (None, name):
            print(f"Fitting {name}", flush=True)
            fit(options.work)


if __name__ == "__main__":
    main()
