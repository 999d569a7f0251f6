import csv
import os
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from surefoot import InputError
from surefoot._utils.part import Part
from surefoot.io.images.examples import read_examples
from surefoot.io.store import parts


def test_folders_give_classes_even_when_empty(colours):
    for name in ("empty", ".ipynb_checkpoints", "__MACOSX"):
        (colours / "train" / name).mkdir()
    (colours / "train/stray.png").write_bytes(b"x")
    examples = read_examples(colours / "train")
    assert examples.classes == ("blue", "empty", "green", "red")
    assert examples.labels == ["blue"] * 4 + ["green"] * 4 + ["red"] * 4
    assert [item.reason for item in examples.skipped] == ["not inside a class folder"]


def test_names_that_look_like_numbers_or_nothing_stay_text(tmp_path):
    names = ["0", "NA", "None", "001", "1.0", "null"]
    for name in names:
        (tmp_path / f"{name}.png").touch()
    (tmp_path / "a.csv").write_text("path,label\n" + "".join(f"{n}.png,{n}\n" for n in names))
    assert read_examples(tmp_path / "a.csv").labels == names


@pytest.mark.parametrize(
    "content",
    [
        "path,label,group\ntrain/red/0.png,rosé,a\ntrain/blue/0.png,blue,b\n",
        "\ufeffGroup;Label;Path\r\na;rosé;train\\red\\0.png\r\n\r\nb;blue;train\\blue\\0.png\r\n",
        "path, label, group\ntrain/red/0.png , rose\u0301 , a\n train/blue/0.png,blue ,b\n",
        "My labels\npath\tlabel\tgroup\ntrain/red/0.png\trosé\ta\ntrain/blue/0.png\tblue\tb\n",
    ],
)
def test_a_table_as_people_save_it(colours, content):
    (colours / "a.csv").write_bytes(content.encode())
    examples = read_examples(colours / "a.csv")
    assert examples.paths == [str(colours / f"train/{name}/0.png") for name in ("red", "blue")]
    assert (examples.labels, examples.groups) == (["rosé", "blue"], ["a", "b"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [("path,label\na.png,\n", "no labelled rows"), ("path,kind,size\na.png,x,1\n", "label")],
)
def test_a_bad_table_names_the_cause(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_examples(tmp_path / "a.csv")


ROWS = [(f"train/{name}/{number}.png", name) for name in ("red", "blue") for number in (0, 1)]


def saved(path, header, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes on the survey"])
        sheet = book.create_sheet("Labels")
        for row in (["Season 1"], [], header, *rows):
            sheet.append(row)
        book.save(path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return path


def pairs(examples, root):
    return [
        (os.path.relpath(p, root), k) for p, k in zip(examples.paths, examples.labels, strict=True)
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        (["filename", "species"], ROWS),
        (["Image Path", "Common Name"], [*ROWS, ("train/red/2.png", "")]),
        (["File", "RelativePath", "Species"], [(p[-5:], f"train\\{k}", k) for p, k in ROWS]),
        (["File", "class"], [("C:\\Users\\x\\" + p.replace("/", "\\"), k) for p, k in ROWS]),
        (["path", "label"], [(f"/Volumes/old/{p.upper()}", k) for p, k in ROWS]),
        (["path", "label", "true_label"], [(p, "green", k) for p, k in ROWS]),
    ],
    ids=range(6),
)
def test_other_tools_tables_give_the_clean_result(colours, name, header, rows):
    examples = read_examples(saved(colours / name, header, rows))
    assert (pairs(examples, colours), examples.skipped) == (ROWS, [])


def test_two_columns_need_no_header_but_a_group_is_no_label(colours):
    assert pairs(read_examples(saved(colours / "a.csv", ROWS[0], ROWS[1:])), colours) == ROWS
    with pytest.raises(InputError, match="needs a column 'label'"):
        read_examples(saved(colours / "a.csv", ["file", "group"], ROWS))


def test_paths_may_start_at_the_images_but_start_at_the_table_first(colours):
    rows = [("red/0.png", "red"), ("blue/0.png", "blue")]
    for place, folder in (("a.csv", "test"), ("train/a.csv", "train")):
        examples = read_examples(saved(colours / place, ["path", "label"], rows), colours / "test")
        assert pairs(examples, colours / folder) == rows


def test_a_name_that_fits_several_files_or_none_is_listed(colours):
    rows = [*ROWS, ("3.png", "red"), ("train/red/77.png", "red")]
    examples = read_examples(saved(colours / "a.csv", ["path", "label"], rows))
    assert pairs(examples, colours) == ROWS
    assert [item.reason[:7] for item in examples.skipped] == ["several", "the fil"]


def test_a_deleted_example_is_not_taken_from_another_camera(colours):
    rows = [("0.png", "red"), ("1.png", "red"), ("2.png", "red"), ("7.png", "red")]
    table = saved(colours / "train/red/a.csv", ["path", "label"], rows)
    examples = read_examples(table, colours / "test/blue")
    assert pairs(examples, table.parent) == rows[:3]
    table = saved(colours / "train/a.csv", ["path", "label"], [(f"red/{p}", k) for p, k in rows])
    assert len(read_examples(table, colours / "test/blue").paths) == 3


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Two", "two ", "two", "x"], ("two", "x")),
        (["1", "1.0", "1.10", "1.1"], ("1", "1.1", "1.10")),
    ],
)
def test_spellings_of_one_label_make_one_class(colours, labels, classes, caplog):
    rows = [(path, label) for (path, _), label in zip(ROWS, labels, strict=True)]
    assert read_examples(saved(colours / "a.csv", ["path", "label"], rows)).classes == classes
    assert "Read the labels" in caplog.text


def test_several_sources_are_all_used(colours):
    pixels = np.zeros((4, 4), np.uint8)
    frame = pd.DataFrame({"file": [colours / "test/red/1.png"] * 2, "species": ["pink", None]})
    more = {colours / "test/red/0.png": "Red"}
    examples = read_examples([colours / "train", more, frame, [(pixels, "black")]])
    assert examples.classes == ("black", "blue", "green", "pink", "red")
    assert examples.labels[12:] == ["red", "pink", "black"]
    assert examples.sources[-1] is pixels


def test_the_images_a_model_and_a_review_are_not_classes(colours):
    root = colours / "train"
    shutil.copytree(colours / "test/red", root / "new/card")
    (root / "predictions-review").mkdir()
    parts.save_folder(Part("classifier"), root / "model")
    (root / "fox").symlink_to(colours / "unplugged")
    examples = read_examples(root, root / "new/card")
    assert examples.classes == ("blue", "green", "red")
    assert [Path(item.path).name for item in examples.skipped] == ["fox", "new"]


def test_splits_are_not_classes_and_test_labels_are_not_read(colours):
    shutil.copytree(colours / "test/red", colours / "val/red")
    examples = read_examples(colours)
    assert (examples.classes, len(examples.paths)) == (("blue", "green", "red"), 12 + 10)
    for split in ("train", "val"):
        shutil.copytree(colours / "test/red", colours / "flat" / split)
    with pytest.raises(InputError, match="'train', 'val' are not classes"):
        read_examples(colours / "flat")
    (colours / "flat/val").rename(colours / "flat/bus")
    assert read_examples(colours / "flat").classes == ("bus", "train")
