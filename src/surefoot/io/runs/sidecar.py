"""Writing a table of predictions with its sidecar, and reading the two back."""

import json
import logging
import ntpath
import os
import posixpath
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from surefoot._utils.labels import as_number
from surefoot.errors import InputError
from surefoot.estimate.result import ClassChange, Estimate, Evidence
from surefoot.io.paths import Skipped, match_paths
from surefoot.io.runs.images import stamps_of
from surefoot.io.runs.run import Run
from surefoot.io.store import atomic, outputs
from surefoot.io.store.outputs import FilePath, file_digest, sidecar_path
from surefoot.io.tables.arrays import Archive
from surefoot.scores import Scores

FORMAT_VERSION = 2
DIGEST_BYTES = 32

log = logging.getLogger(__name__)


def write_run(run: Run, columns: Mapping[str, Any], table: FilePath) -> Path:
    """Write `columns` as the table, and the sidecar beside it. Gives the table's path.

    An edited table at that path is kept under another name. If another program holds the table
    or its sidecar, both are written under another name.
    """
    from surefoot.io.tables.files import check_table_format, rewrite_table

    table = Path(table)
    check_table_format(table)
    with (
        atomic.scratch_beside(table.resolve().with_suffix(table.suffix)) as new_table,
        atomic.scratch_beside(sidecar_path(table).absolute()) as new_sidecar,
    ):
        rewrite_table(columns, new_table)
        digest = file_digest(new_table)
        np.savez(new_sidecar, **_arrays(run, table, digest))
        outputs.remember(digest)
        if _replace_both(table, new_table, new_sidecar):
            return table
        other = atomic.free_name(table, "new")
        atomic.replace(new_sidecar, sidecar_path(other))
        atomic.replace(new_table, other)
    log.warning("%s is open in another program, so the result is in %s.", table, other.name)
    return other


def read_run(table: FilePath, images: Path | None = None) -> Run:
    """The run that wrote `table`, which may also name the sidecar itself.

    Images and examples that were moved or copied along with the table are followed.

    Args:
        images: Where the folder of images is now, if it has moved by itself.
    """
    alone = Path(table).suffix.lower() == ".npz"
    path = Path(table) if alone else sidecar_path(table)
    if not path.is_file():
        if not Path(table).is_file():
            raise InputError(f"{table} is not a file. Give the table that classify wrote.")
        raise InputError(
            f"{path} is missing. classify and predict write it beside their table: "
            "keep the two together, under matching names."
        )
    try:
        archive = Archive(path)
        record = _record(archive)
        run = _run(record, archive)
        then, now = record["folder"], path.absolute().parent
    except (KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path} is damaged ({error!r}). Run classify or predict again."
        ) from error
    if examples := run.settings.get("examples"):
        examples["path"] = [_followed(file, then, now) for file in examples["path"]]
    run = replace(run, root=Path(images or _images_folder(run, then, now)).absolute())
    if alone or not Path(table).is_file() or file_digest(table).hex() == record["table_digest"]:
        return run
    _check_table(run, Path(table))
    return replace(run, edited=True)


def _replace_both(table: Path, new_table: Path, new_sidecar: Path) -> bool:
    """False if either is open elsewhere, and then both stay as they were."""
    written, sidecar = None, sidecar_path(table)
    with suppress(InputError, OSError, KeyError, ValueError):
        written = _record(Archive(sidecar))["table_digest"]
    edited = not outputs.is_unedited(table) and file_digest(table).hex() != written
    with atomic.scratch_beside(sidecar) as earlier:
        if sidecar.exists():
            shutil.copyfile(sidecar, earlier)
        if not atomic.replace(new_sidecar, sidecar):
            return False
        kept = outputs.set_aside(table) if edited else None
        done = (not edited or kept is not None) and atomic.replace(new_table, table.resolve())
        if not done:
            sidecar.replace(new_sidecar)
        if earlier.exists() and (kept or not done):
            earlier.replace(sidecar_path(kept or table))
    return done


def _arrays(run: Run, table: Path, table_digest: bytes) -> dict[str, Any]:
    record = {
        "format_version": FORMAT_VERSION,
        "folder": str(table.absolute().parent),
        "root": str(run.root),
        "paths": run.paths,
        "settings": run.settings,
        "skipped": [{"path": item.path, "reason": item.reason} for item in run.skipped],
        "label_next": run.label_next,
        "estimated_accuracy": _estimate_record(run.accuracy),
        "missed": run.missed and _estimate_record(run.missed),
        "columns": list(run.columns),
        "table_digest": table_digest.hex(),
    }
    columns = {name: np.asarray(values) for name, values in run.columns.items()}
    arrays = {
        **{name: v.astype(str) if v.dtype == object else v for name, v in columns.items()},
        "logits": run.scores.logits,
        "classes": np.array(run.scores.classes),
        "run": np.frombuffer(json.dumps(record, default=np.generic.item).encode(), np.uint8),
    }
    if run.digests:
        arrays["digests"] = np.frombuffer(b"".join(run.digests), np.uint8).reshape(-1, DIGEST_BYTES)
        arrays["stamps"] = stamps_of(run.root, run.paths) if run.stamps is None else run.stamps
    return arrays


def _record(archive: Archive) -> dict[str, Any]:
    """The sidecar's JSON, in today's format."""
    record = json.loads(archive["run"].tobytes())
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{archive.path} comes from a newer Surefoot. Upgrade to read it.")
    if record["format_version"] == 1:
        record["estimated_accuracy"]["evidence"] = None
        record |= {"missed": None, "columns": [], "table_digest": None}
    return dict(record)


def _run(record: dict[str, Any], archive: Archive) -> Run:
    return Run(
        root=Path(record["root"]),
        paths=record["paths"],
        scores=Scores.from_logits(archive["logits"], archive["classes"].tolist()),
        settings=record["settings"],
        skipped=[Skipped(item["path"], item["reason"]) for item in record["skipped"]],
        label_next=record["label_next"],
        accuracy=_estimate(record["estimated_accuracy"]),
        columns={name: archive[name] for name in record["columns"]},
        missed=record["missed"] and _estimate(record["missed"]),
        digests=[row.tobytes() for row in archive.get("digests", np.empty(0))],
        stamps=archive.get("stamps"),
    )


def _estimate_record(estimate: Estimate) -> dict[str, Any]:
    seen = estimate.evidence
    evidence = seen and {
        "cause": seen.cause,
        "reason": seen.reason,
        "confidence": seen.confidence,
        "dispersity": seen.dispersity,
        "reference_confidence": seen.reference_confidence,
        "reference_dispersity": seen.reference_dispersity,
        "grew": [[change.name, change.expected, change.predicted] for change in seen.grew],
        "shrank": [[change.name, change.expected, change.predicted] for change in seen.shrank],
    }
    bounds = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    return {name: float(bound) for name, bound in bounds.items()} | {"evidence": evidence}


def _estimate(record: dict[str, Any]) -> Estimate:
    seen = record["evidence"]
    evidence = seen and Evidence(
        cause=seen["cause"],
        reason=seen["reason"],
        confidence=seen["confidence"],
        dispersity=seen["dispersity"],
        reference_confidence=seen["reference_confidence"],
        reference_dispersity=seen["reference_dispersity"],
        grew=tuple(ClassChange(*change) for change in seen["grew"]),
        shrank=tuple(ClassChange(*change) for change in seen["shrank"]),
    )
    return Estimate(record["value"], record["low"], record["high"], evidence)


def _followed(file: str, then: str, now: Path) -> str:
    """Where `file` lies if it went along from the folder `then`, and otherwise `file` itself."""
    # The run may come from Windows or from another system, so both kinds of path are tried.
    flavour = posixpath if then.startswith("/") else ntpath
    with suppress(ValueError):  # another drive
        way = flavour.relpath(file, then).replace(flavour.sep, "/")
        if flavour.isabs(file) and (now / way).exists():
            return os.path.normpath(now / way)
    return file


def _images_folder(run: Run, then: str, now: Path) -> Path:
    """The folder that went along with the table, if it has any of the images."""
    beside = Path(_followed(str(run.root), then, now))
    went_along = any((beside / name).exists() for name in run.paths)
    return beside if went_along or not run.root.exists() else run.root


def _check_table(run: Run, path: Path) -> None:
    """Refuse another run's table. People edit labels and drop rows, but leave the confidences."""
    from surefoot.io.tables.columns import file_names
    from surefoot.io.tables.files import open_table

    table = open_table(path, ("path",))
    rows = match_paths(file_names(table) or [], run.paths, run.root)
    fits = [row >= 0 for row in rows]
    if table.find("confidence") and 2 * sum(fits) >= len(fits):
        confidence, fits = run.scores.confidence, []
        for row, cell in zip(rows, table.text("confidence"), strict=True):
            value = as_number(cell := cell.replace(",", "."))
            if row >= 0 and value is not None and 0 < value < 1:
                decimals = min(len(cell.partition(".")[2]), 4)
                fits.append(abs(value - confidence[row]) < 10.0**-decimals)
    if 2 * sum(fits) < len(fits):
        raise InputError(
            f"{path} and {sidecar_path(path).name} come from different runs. Put the table's own "
            "sidecar beside it, or run classify or predict again."
        )
