import json

import numpy as np
import pandas as pd
import pytest

from surefoot import InputError
from surefoot.io.tables.files import open_table, read_text_columns, write_table

CLEAN = {"path": ["a, é.jpg", "#b.jpg", "c.jpg"], "label": ["001", "NA", "None"]}
ROWS = ['"a, é.jpg",001', "#b.jpg,NA", "c.jpg,None"]
AWKWARD = ["=1+1", "'=1", "'tis", "-5", "-x", "@a", "\tb", 'say "hi"', "a\nb", " x ", "<b>", "a;b"]


def saved(tmp_path, text, name="table [1].csv"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(["path,label", *ROWS]),
        "\r\n".join(["\N{BYTE ORDER MARK}Path,LABEL", *ROWS, ""]),
        "\r".join(["path,label", *ROWS]),
        "path,label\r\n" + "\n \n".join(ROWS) + "\n,\n\n",
        "\n".join(["# Exported today", "By:,me", "", "path,label", *ROWS]),
        ",\n".join(["path,label", *ROWS, ""]),
        "Run 1, March\npath;label\na, é.jpg;001\n#b.jpg;NA\nc.jpg;None\n",
        '"";"path";"label"\n"1";"a, é.jpg";"001"\n"2";"#b.jpg";"NA"\n"3";"c.jpg";"None"\n',
        "label\tpath\n001\ta, é.jpg\nNA\t#b.jpg\nNone\tc.jpg\n",
        "path, label\n" + "\n".join(", ".join(row.rsplit(",", 1)) for row in ROWS),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, text):
    assert read_text_columns(saved(tmp_path, text), ["path", "label"]) == CLEAN


def test_a_short_row_is_kept(tmp_path):
    assert read_text_columns(saved(tmp_path, "a,b\n1\n2,3\n")) == {"a": ["1", "2"], "b": ["", "3"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("path,name\na,b\n", "no column 'label'. It has 'path', 'name'"),
        ("path,label,label\na,b,c\n", "two columns named 'label'"),
        ("path,label\n" + "a,b\n" * 3000 + "a,b,c\n", "row 3000 .* more cells"),
        ("path,label\n" + "a,b\n" * 3000 + 'a,"b\nc,d\n', "quotes in line 3002"),
        ('path,label\na,"b\nc,d\ne,f\n', "quotes in line 2"),
        ("path,label\né,b\n".encode("cp1252"), "not UTF-8"),
        ("path,label\na,b\n".encode("utf-16"), "not UTF-8"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text_columns(saved(tmp_path, text), ["path", "label"])


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "the workbook"), ("a.parquet", "Cannot read")]
)
def test_other_files_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(tmp_path, "nonsense", name))


def test_numbers_take_a_decimal_comma_and_name_a_bad_cell(tmp_path):
    table = open_table(saved(tmp_path, "a;b;c\n0,5;1e-2;1\n-inf; 2;n/a\n"))
    assert table.numbers(["b", "a"]).tolist() == [[0.01, 0.5], [2, -np.inf]]
    with pytest.raises(InputError, match=r"row 1 .* 'c' holds 'n/a'"):
        table.numbers(["a", "c"])


def test_a_long_file_keeps_its_order(tmp_path):
    count = np.arange(300_000)
    write_table({"a": count, "b": -count}, tmp_path / "long.csv")
    table = open_table(tmp_path / "long.csv")
    np.testing.assert_array_equal(table.numbers(["b", "a"]).T, [-count, count])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
def test_text_comes_back_as_given(tmp_path, suffix):
    columns = {"=name": AWKWARD, 'a "b", c': AWKWARD[::-1]}
    write_table(columns, tmp_path / f"it's.{suffix}")
    assert read_text_columns(tmp_path / f"it's.{suffix}") == columns


def test_a_spreadsheet_sees_no_formula(tmp_path):
    write_table({"=a": ["=1+1", "-0.5", "+x"]}, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "'=a\n'=1+1\n-0.5\n'+x\n"


def test_types_and_missing_values_are_kept(tmp_path):
    columns = {
        "rank": [None, 2**60 + 1],
        "masked": np.ma.masked_array([1, 2], [False, True]),
        "flag": np.array([True, False]),
        "maybe": [True, None],
        "share": [0.25, None],
        "text": [None, "007"],
    }
    for suffix in ("csv", "jsonl", "parquet"):
        write_table(columns, tmp_path / f"a.{suffix}")
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines[1:] == [",1,true,true,0.25,", f"{2**60 + 1},,false,,,007"]
    last = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[1])
    assert list(last.values()) == [2**60 + 1, None, False, None, None, "007"]
    types = pd.read_parquet(tmp_path / "a.parquet", dtype_backend="numpy_nullable").dtypes
    assert [dtype.kind for dtype in types] == list("iibbfO")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_no_rows_still_give_a_header(tmp_path, suffix):
    write_table({"a": [], "b": np.empty(0)}, tmp_path / f"a.{suffix}")
    assert read_text_columns(tmp_path / f"a.{suffix}") == {"a": [], "b": []}


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = saved(tmp_path, "old")
    with pytest.raises(InputError, match="differ in length"):
        write_table({"a": [1], "b": [1, 2]}, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_last_row_of_totals_is_refused_but_a_class_named_total_is_not(tmp_path):
    file = tmp_path / "scores.csv"
    file.write_text("id,logit_a,logit_b\nx,1,2\ny,3,4\nTotal,4,6\n")
    with pytest.raises(InputError, match="row of totals"):
        open_table(file)
    file.write_text("label,logit_total,logit_b\ntotal,1,2\nb,3,4\ntotal,4,6\n")
    assert len(open_table(file)) == 3
