import numpy as np
import pandas as pd
import pytest

from surefoot import InputError
from surefoot.io.scores.files import read_scores
from surefoot.io.tables import arrays

P = [[0.7, 0.3], [0.2, 0.8]]


@pytest.fixture
def csv(tmp_path):
    def write(*lines, name="scores.csv"):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["id,prob_a,prob_b,seconds,label", "7,0.7,0.3,1.5,b", "8,0.2,0.8,2.5,a"], {}),
        (["Label;P_a;P_b", "1;0,7;0,3", "0;0,2;0,8"], {"kind": "probabilities"}),
        (["age,a,b,y", "31,0.7,0.3,1.0", "45,0.2,0.8,0.0"], {"kind": "probabilities"}),
        (["z1,z0,label", "0.3,0.7,1", "0.8,0.2,0"], {"kind": "probabilities"}),
        ([",0,1,label", "0,0.7,0.3,1", "1,0.2,0.8,0"], {"kind": "probabilities"}),
        (["probability,label", "0.3,true", "0.8,false"], {}),
        (["prob_1,prob_2,label,true_label", "0.7,0.3,1,2", "0.2,0.8,2,1"], {}),
        (
            ["m_a,m_b,cost,answer", "0.7,0.3,0.5,1", "0.2,0.8,0.1,0"],
            {"kind": "probabilities", "score_columns": "m_*", "label_column": "answer"},
        ),
    ],
)
def test_tables_give_their_scores_and_labels(csv, lines, options):
    file = read_scores(csv(*lines), **options)
    np.testing.assert_allclose(file.scores.probabilities, P)
    assert file.labels().tolist() == [1, 0]


def test_a_file_of_bare_numbers_keeps_its_first_row(csv):
    file = read_scores(csv("0,5;0,5", "0,7;0,3", "0,2;0,8"), kind="probabilities")
    np.testing.assert_allclose(file.scores.probabilities, [[0.5, 0.5], *P])


@pytest.mark.parametrize(
    ("lines", "kind", "message"),
    [
        (["a,b", "0.7,0.3"], None, "Add --kind"),
        (["logit_a,logit_b"], None, "no rows"),
        (["prob_a,prob_b", "0.7,"], None, "row 0 .* 'prob_b' is empty"),
        (["a,b,age", *["0.7,0.3,41"] * 10], "logits", "whether the column 'age'"),
        (["z0,z1,seconds", "0.7,0.3,0.5"], "logits", "whether the column 'seconds'"),
        (["cat,0.7,0.3", "dog,0.2,0.8"], "logits", "needs a header"),
        (["logit", "1,5", "2,25"], None, "more cells than the header"),
    ],
)
def test_what_is_not_plain_is_refused(csv, lines, kind, message):
    with pytest.raises(InputError, match=message):
        read_scores(csv(*lines), kind=kind)


@pytest.mark.parametrize(
    "lines",
    [
        ["b", "a"],
        ["species", "b", "a"],
        ["Export", "label", "b", "a"],
        ["ID,label", "y,a", "z,a", "x,b"],
    ],
)
def test_labels_from_their_own_file(csv, lines):
    file = read_scores(csv("id,prob_a,prob_b", "x,0.7,0.3", "y,0.2,0.8"))
    assert file.labels(csv(*lines, name="labels.csv")).tolist() == [1, 0]


@pytest.mark.parametrize(("row", "message"), [("z,a", "no label for row 1"), ("x,a", "repeats")])
def test_labels_that_match_no_row_are_refused(csv, row, message):
    file = read_scores(csv("id,prob_a,prob_b", "x,0.7,0.3", "y,0.2,0.8"))
    with pytest.raises(InputError, match=message):
        file.labels(csv("id,label", "x,b", row, name="labels.csv"))


def test_numbers_in_a_label_file_name_numbered_columns(csv, tmp_path):
    np.save(tmp_path / "y.npy", [2, 1])
    file = read_scores(csv("prob_1,prob_2", "0.7,0.3", "0.2,0.8"))
    assert file.labels(tmp_path / "y.npy").tolist() == [1, 0]


def test_a_parquet_column_of_lists(tmp_path):
    pd.DataFrame({"logits": list(np.float32(P)), "label": [1, 0]}).to_parquet(
        tmp_path / "a.parquet"
    )
    file = read_scores(tmp_path / "a.parquet")
    np.testing.assert_array_equal(file.scores.logits, np.float32(P), strict=True)
    assert file.labels().tolist() == [1, 0]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_archive_is_mapped_unless_compressed(tmp_path, monkeypatch, save, order):
    monkeypatch.setattr(arrays, "MAP_FROM_BYTES", 0)
    save(tmp_path / "a.npz", logits=np.array(P, order=order), labels=["b", "a"], classes=["a", "b"])
    file = read_scores(tmp_path / "a.npz")
    assert (file.scores.logits.tolist(), file.labels().tolist()) == (P, [1, 0])
    assert isinstance(file.archive["logits"], np.memmap) == (save is np.savez)


def test_pickles_and_damaged_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", logits=np.array(P, object))
    np.save(tmp_path / "b.npy", P)
    (tmp_path / "b.npy").write_bytes((tmp_path / "b.npy").read_bytes()[:-4])
    for name, message in (("a.npz", "Python objects"), ("b.npy", "damaged"), ("c.npy", "missing")):
        with pytest.raises(InputError, match=message):
            read_scores(tmp_path / name, kind="logits")


def test_numbered_labels_in_another_order_than_the_columns_are_refused(csv):
    path = csv("prob_dog,prob_cat,label", *["0.7,0.3,1", "0.2,0.8,0"] * 10)
    with pytest.raises(InputError, match="fit the order 'cat', 'dog'"):
        read_scores(path).labels()
    stated = read_scores(path, score_columns="prob_dog,prob_cat")
    assert stated.labels()[:2].tolist() == [1, 0]
