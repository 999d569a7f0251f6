import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

QUICK = ("--epochs", 8, "--batch-size", 3, "--learning-rate", 0.003)


def predicted(cli, model, images, output):
    result = cli("predict", model, images, "-o", output, "--json").json
    with output.open() as file:
        rows = list(csv.DictReader(file))
    accuracy = np.mean([row["path"].split("/")[0] == row["label"] for row in rows])
    return result, accuracy, np.mean([float(row["confidence"]) for row in rows])


@pytest.mark.parametrize("loss", ["pid", "cosface"])
def test_predict_gives_the_figures_that_train_reported(cli, colours, tmp_path, loss):
    for side in ("train", "test"):  # names that could be mistaken for column numbers
        for old, new in {"red": "3", "green": "1", "blue": "2"}.items():
            (colours / side / old).rename(colours / side / new)
    model = tmp_path / "model"
    trained = cli("train", colours, "-o", model, "--loss", loss, *QUICK, "--json").json
    assert trained["test"]["accuracy"] > 0.9
    assert len(trained["history"]) == 8
    assert (model / "training.png").read_bytes().startswith(b"\x89PNG")
    assert not list(model.glob(".*"))
    result, accuracy, confidence = predicted(cli, model, colours / "test", tmp_path / "out.csv")
    assert accuracy == trained["test"]["accuracy"]
    assert confidence == pytest.approx(trained["test"]["confidence"], abs=1e-3)
    assert result["estimated_accuracy"]["value"] > 0.6


def test_a_fine_tuned_model_outlives_its_checkpoint(cli, colours, tiny_siglip, tmp_path):
    checkpoint, model = shutil.copytree(tiny_siglip, tmp_path / "siglip"), tmp_path / "model"
    options = ("--model", checkpoint, "--epochs", 2, "--json")
    trained = cli("train", colours, "-o", model, *options).json
    assert trained["recipe"]["optimizer"] == "adamw"
    shutil.rmtree(checkpoint)
    _, _, confidence = predicted(cli, model, colours / "test", tmp_path / "out.csv")
    assert confidence == pytest.approx(trained["test"]["confidence"], abs=1e-3)

    script = (
        "import sys; from surefoot import Classifier;"
        "Classifier.load(sys.argv[1]).predict(sys.argv[2]); assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, model, colours / "test"]
    subprocess.run(command, check=True, timeout=300)


def test_the_summary_without_a_test_folder(cli, colours, tmp_path):
    shutil.rmtree(colours / "test")
    (colours / "train" / "red" / "broken.jpg").write_text("no image")
    outcome = cli("train", colours, "-o", tmp_path / "model", "--epochs", 1)
    assert outcome.code == 0
    assert "Validation" in outcome.out
    assert "broken.jpg" in outcome.out
    assert "Test" not in outcome.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--loss", "hinge"), "cross-entropy"),
        (("--loss", "focal", "--beta", 5), "no β"),
        (("--optimizer", "lion"), "adamw"),
        (("--model", "./resnet-18"), "resnet18"),
        (("--epochs", 0), "epochs"),
        (("--learning-rate", "nan"), "learning rate"),
        (("--validation", 1), "validation share"),
        (("--device", "abacus"), "abacus"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(cli, colours, tmp_path, options, cause):
    outcome = cli("train", colours, "-o", tmp_path / "model", *options)
    assert outcome.code == 2
    assert cause in outcome.err
    assert not (tmp_path / "model").exists()


def test_a_folder_of_other_files_is_not_written_into(cli, colours):
    assert "other files" in cli("train", colours, "-o", colours).err
