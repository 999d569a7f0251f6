import pytest

from surefoot import InputError
from surefoot.io.images.examples import read_examples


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
