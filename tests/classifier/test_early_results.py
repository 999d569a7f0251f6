import pytest

from surefoot import Classifier
from surefoot.classifier import assessment, image_set
from surefoot.io.runs import early_results
from surefoot.io.tables.files import read_text_columns

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def model(tiny_siglip, colours, tmp_path, monkeypatch):
    monkeypatch.setattr(image_set, "IMAGES_AT_ONCE", 8)
    monkeypatch.setattr(early_results, "SECONDS_BETWEEN_PARTS", 0)
    Classifier(model=tiny_siglip).fit(colours / "train").save(tmp_path / "model")
    return tmp_path / "model"


def test_rows_arrive_in_runs_and_match_the_result(model, colours):
    (colours / "test/blue/1.png").write_bytes(b"damaged")
    runs = []
    predictions = Classifier.load(model).predict(colours / "test", on_rows=runs.append)
    assert [len(run["path"]) for run in runs] == [7, 8, 8, 6]
    for name in ("path", "label", "confidence"):
        cells = [cell for run in runs for cell in run[name]]
        assert cells == pytest.approx(list(predictions.columns()[name]), abs=1e-4)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_stopped_run_leaves_its_rows_until_the_table_is_whole(
    cli, model, colours, tmp_path, monkeypatch, name
):
    output, partial = tmp_path / name, tmp_path / f"{name}.partial"
    with monkeypatch.context() as patch:
        patch.setattr(assessment, "worth_labelling", lambda *_: (tmp_path / "absent").read_text())
        assert cli("predict", model, colours / "test", "-o", output).code == 2
    early = [read_text_columns(part) for part in sorted(partial.iterdir())]
    assert not output.exists()
    assert cli("predict", model, colours / "test", "-o", output).code == 0
    assert not partial.exists()
    for column, cells in read_text_columns(output, ["path", "label"]).items():
        assert [cell for part in early for cell in part[column]] == cells


def test_other_files_in_the_folder_are_left_alone(cli, model, colours, tmp_path):
    notes = tmp_path / "out.csv.partial" / "000001.csv"
    notes.parent.mkdir()
    notes.write_text("mine")
    assert cli("predict", model, colours / "test", "-o", tmp_path / "out.csv").code == 0
    assert list(notes.parent.iterdir()) == [notes]
