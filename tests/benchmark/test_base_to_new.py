import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from PIL import Image, ImageChops

from surefoot import Classifier, metrics
from surefoot.benchmark.base_to_new.protocol import base_to_new
from surefoot.benchmark.base_to_new.split import Split
from surefoot.benchmark.dataset import Dataset
from surefoot.errors import InputError

BASE, NEW = ("blue", "cyan", "green"), ("red", "yellow")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tiny_models.write_colours(tmp_path_factory.mktemp("base-to-new") / "colours")
    for name, opposite in ("red", "cyan"), ("blue", "yellow"):
        for file in list(root.glob(f"*/{name}/*")):
            (file.parents[1] / opposite).mkdir(exist_ok=True)
            ImageChops.invert(Image.open(file)).save(file.parents[1] / opposite / file.name)
    return root


@pytest.mark.parametrize(("shots", "from_test"), [(2, 0), (3, 2), (4, 4)])
def test_no_image_plays_two_parts(data, shots, from_test):
    split = Split.draw(Dataset.open(data), shots, 0, None, ())
    assert (split.base, split.new) == (BASE, NEW)
    assert set(split.examples.labels) == set(split.validation.values()) == set(BASE)
    paths = [*split.examples.paths, *split.validation, *split.test]
    assert len(set(paths)) == len(paths)
    assert len(split.validation) == 3 * shots
    assert len(split.test) == 50 - 3 * from_test
    assert all(Path(path).parent.name == name for path, name in split.test.items())


def test_the_figures_are_those_of_the_classifier(data, tiny_clip):
    options = {"model": tiny_clip, "tuner_steps": 2}
    (found,) = base_to_new(data, methods=["coop"], shots=2, **options).methods
    split = Split.draw(Dataset.open(data), 2, 0, None, ())
    for calibrator, dac in ("dac", True), ("none", False):
        classifier = Classifier(method="coop", dac=dac, **options).fit(split.examples)
        for subset, classes in split.subsets.items():
            test = split.test_of(classes)
            scores = classifier.with_classes(classes).predict(list(test)).scores
            labels = list(test.values())
            assert getattr(found.accuracy, subset) == metrics.accuracy(scores, labels)
            expected = metrics.ece(scores, labels, 10)
            assert found.ece(subset, calibrator) == pytest.approx(expected, abs=1e-5)
    assert found.tuning.sweep[3] == pytest.approx(found.ece("new", "dac"))
    assert [point.name for point in found.tuning.classes] == [*BASE, *NEW]
    assert [point.scale == 1 for point in found.tuning.classes] == [True] * 3 + [False] * 2


def test_the_command(data, tiny_siglip, offline, cli, tmp_path):
    root = shutil.copytree(data, tmp_path / "set")
    (root / "test/red/broken.png").write_text("no picture")
    command = ["benchmark", root, "--protocol", "base-to-new", "--model", tiny_siglip]
    command += ["--shots", 2, "--tuner-steps", 1, "--plot", tmp_path / "plot.svg"]
    files = ["-o", tmp_path / "errors.csv", "--report", tmp_path / "report.html"]
    result = cli(*command, *files, "--seeds", 2, "--json").json
    assert [method["method"] for method in result["methods"]] == ["zero-shot", "auto", "coop"]
    assert result["test_images"] == 50
    assert [Path(file["path"]).name for file in result["skipped"]] == ["broken.png"]
    auto = result["methods"][1]
    assert auto["accuracy"]["base"] > 0.9
    by_seed = [accuracy["mixed"] for accuracy in auto["accuracy_by_seed"]]
    assert len(by_seed) == 2
    assert auto["accuracy"]["mixed"] == pytest.approx(np.mean(by_seed))
    rows = list(csv.DictReader((tmp_path / "errors.csv").read_text().splitlines()))
    assert len(rows) == sum(len(method["errors"]) for method in result["methods"])
    assert "coop: proximity and overconfidence" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "plot.svg").stat().st_size

    printed = cli(*command, "--methods", "zero-shot", "--test-limit", 3).out
    assert "15 test images" in printed
    assert "PIECE" in printed


def test_bad_requests_name_their_cause(data, colours, tiny_siglip, cli):
    for folder, options, cause in (
        (colours, {}, "4 classes or more"),
        (data, {"methods": ["gda"]}, "Choose from: zero-shot, auto, coop"),
        (data, {"shots": 0}, "shots must be at least 1"),
        (data, {"test_limit": 0}, "test images a class must be at least 1"),
    ):
        with pytest.raises(InputError, match=cause):
            base_to_new(folder, model=tiny_siglip, **options)
    assert "one number" in cli("benchmark", data, "--protocol", "base-to-new", "--shots", "1,4").err
