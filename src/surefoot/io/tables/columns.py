"""What people and their tools call a column, for every table that Surefoot reads."""

import re
from collections.abc import Sequence
from contextlib import suppress

from surefoot.io.tables.table import Table, loose

# Each list is in order of preference: beside `true_label`, `label` is the prediction.
TRUE_LABELS = (
    *("true_label", "true_class", "true_species", "y_true", "ground_truth", "gt", "gt_label"),
    *("truth", "true", "actual", "actual_label", "actual_class", "gold", "gold_label"),
    *("corrected_label", "correct_label", "verified_label", "manual_label", "human_label"),
)
LABELS = (
    *TRUE_LABELS,
    *("label", "labels", "target", "targets", "class", "y", "class_name", "label_name"),
    *("common_name", "species_name", "scientific_name", "species", "category", "category_name"),
    *("classification", "taxon", "annotation", "diagnosis", "defect", "choice", "tag"),
    *("animal", "breed", "fault", "defect_type", "condition", "grade"),
    *("class_id", "label_id", "category_id"),
)
PREDICTIONS = (
    *("pred_label", "predicted_label", "predicted_class", "pred_class", "predicted_species"),
    *("y_pred", "y_hat", "prediction", "predictions", "predicted", "pred", "preds"),
    *("top1", "top1_label", "top1_class", "top_class", "top_label"),
)
CONFIDENCES = (
    *("confidence", "conf", "confidence_score", "prediction_score", "prediction_confidence"),
    *("pred_confidence", "pred_conf", "pred_score", "max_prob", "max_probability", "max_score"),
    *("top1_prob", "top1_probability", "top1_score", "top1_confidence", "top1_conf"),
)
FILES = (
    *("path", "paths", "file_path", "image_path", "img_path", "full_path", "file", "files"),
    *("file_name", "file_names", "fname", "image", "images", "image_name", "image_file", "img"),
    *("photo", "picture", "source_file", "relative_path", "url", "uri", "image_url"),
)
FOLDERS = ("relative_path", "directory", "dir", "subfolder", "folder")
GROUPS = ("group",)
ROW_NUMBERS = ("row", "index", "idx", "row_number", "row_index")
_PREDICTED = re.compile(
    r"(model|ai|ml)?.?(pred(ict(ed|ion))?|guess|output|decision|result).?(class|label|category)?.?(name|id)?",
    re.I,
)
_IDENTIFIER = re.compile(
    r"(?i:(.*[_ .-])?(ids?|uu?id|guid|key|index|idx)|row(.?number)?|unnamed: \d+)|.*[a-z](Id|ID)"
)
MEDIA_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
    ".heic",
    ".mp4",
    ".avi",
)


def find_labels(table: Table, asked: str | None = None, besides: str | None = None) -> str | None:
    """The column of classes: the one asked for, or the first with a usual name."""
    if asked is not None:
        return table.require(asked)
    rank = table.find("genus", "family") and table.find("class")  # as in Mammalia
    found = (name for name in map(table.find, LABELS) if name and name not in (besides, rank))
    return next((name for name in found if not holds_fractions(table.head[name])), None)


def find_files(table: Table) -> str | None:
    """The column of file names: by its own name, or else by how its cells end."""
    named = list(filter(None, map(table.find, FILES)))
    ending = (name for name in (*named, *table.names) if holds_files(table.head[name]))
    return next(ending, named[0] if named else None)


def file_names(table: Table) -> list[str] | None:
    """Each row's file, with its folder if that has a column of its own, as in Timelapse."""
    if (column := find_files(table)) is None:
        return None
    names = table.text(column)
    others = (name for name in map(table.find, (*FOLDERS, "path")) if name and name != column)
    folder = next(others, None)
    if folder is None or any("/" in name or "\\" in name for name in table.head[column]):
        return names
    pairs = zip(table.text(folder), names, strict=True)
    return [f"{way}/{name}" if name and way.strip() else name for way, name in pairs]


def find_predictions(table: Table, besides: str | None = None) -> str | None:
    """The column that is called like one of predicted classes."""
    found = (*map(table.find, PREDICTIONS), *filter(_PREDICTED.fullmatch, table.names))
    return next(
        (n for n in found if n and n != besides and not holds_fractions(table.head[n])), None
    )


def is_identifier(name: str) -> bool:
    """Whether a column is called like one that names or numbers its rows."""
    return bool(_IDENTIFIER.fullmatch(name))


def identifies(column: str) -> bool:
    """Whether a column is called like one that names the rows, rather than counts them."""
    return is_identifier(column) and not counts_rows(column)


def counts_rows(column: str) -> bool:
    """Whether a column is called like one of row numbers, or is a data frame's index."""
    return column.startswith("Unnamed: ") or is_one_of(column, ROW_NUMBERS)


def holds_fractions(cells: Sequence[str]) -> bool:
    """Whether any cell is a number that is not whole."""
    return any(number % 1 > 0 for number in numbers_among(cells))


def numbers_among(cells: Sequence[str]) -> list[float]:
    """Generous, so that a column of "12%" is refused by name later rather than passed over."""
    numbers = []
    for cell in cells:
        with suppress(ValueError):
            numbers.append(float(cell.replace(",", ".").replace("−", "-").strip(" %'")))
    return numbers


def is_one_of(name: str, names: Sequence[str]) -> bool:
    """Whether a column's name is among `names`, whatever its case, spaces or underscores."""
    return loose(name) in map(loose, names)


def holds_files(cells: Sequence[str]) -> bool:
    """Whether most cells end like the name of an image or a video."""
    files = sum(cell.strip().lower().endswith(MEDIA_SUFFIXES) for cell in cells)
    return 2 * files > sum(map(bool, cells))
