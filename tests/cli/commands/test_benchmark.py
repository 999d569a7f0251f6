import csv

import pytest
from PIL import Image

from surefoot.classifier.methods import HEAD_METHODS


@pytest.fixture
def benchmark(cli, colours, tiny_siglip, offline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *options: cli("benchmark", colours, "--model", tiny_siglip, *options)


def test_every_head_runs_by_default(benchmark):
    result = benchmark("--shots", 2, "--seeds", 1, "--json").json
    accuracy = {cell["method"]: cell["accuracy"] for cell in result["cells"]}
    assert list(accuracy) == list(HEAD_METHODS)
    assert accuracy["linear-probe"] == 1
    assert (result["classes"], result["test_images"]) == (3, 30)
    assert Image.open(result["plot"]).format == "PNG"


def test_people_get_a_table_a_plot_and_the_trials(benchmark, colours, tmp_path):
    (colours / "set.json").write_text('{"template": "a {} tile"}')
    options = ("--methods", "zero-shot, gda", "--shots", "0,2", "--seeds", 2)
    lines = benchmark(*options, "--plot", "p.svg", "-o", "trials.csv").out.splitlines()
    assert lines[0] == "colours: 3 classes, 30 test images"
    assert lines[1].endswith('"a {} tile"')
    rows = [line.split()[:2] for line in lines[5:8]]
    assert rows == [["zero-shot", "0"], ["gda", "2"], ["zero-shot", "2"]]
    assert "gda" in (tmp_path / "p.svg").read_text()
    trials = list(csv.DictReader((tmp_path / "trials.csv").read_text().splitlines()))
    assert [row["seed"] for row in trials] == list("00101")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--methods", "gda,tip"], "Unknown method 'tip'"),
        (["--methods", ","], "Name one or more methods"),
        (["--shots", "1.5"], "whole numbers"),
        (["--shots", "-1"], "0 or more"),
        (["--shots", "0", "--methods", "gda"], "At 0 shots"),
        (["--seeds", "0"], "from 1 to 100"),
        (["--template", "a photo"], "has no {}"),
        (["--plot", "plot.txt"], ".png"),
        (["-o", "trials.xyz"], ".csv"),
    ],
)
def test_bad_options_are_named_and_write_nothing(benchmark, tmp_path, options, message):
    outcome = benchmark(*options)
    assert outcome.code == 2
    assert message in outcome.err
    assert [entry.name for entry in tmp_path.iterdir()] == ["colours"]
