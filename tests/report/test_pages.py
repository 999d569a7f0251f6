import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from surefoot import InputError, Scores, calibrate, estimate, metrics, report
from surefoot.estimate.outlook import class_outlooks
from surefoot.io.images.folders import Skipped
from surefoot.io.tables.files import write_table

CLASSES = ["<script>alert(1)</script>", "$\\frac{$", "猫\x07"]


def labelled(rows=600, strength=2.0, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    return 5 * (random.normal(size=(rows, 3)) + strength * np.eye(3)[labels]), labels


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logits, labels = labelled()
    np.savez("reference.npz", logits=logits, labels=labels, classes=CLASSES)
    logits, _ = labelled(strength=1.2, seed=1)
    np.savez("new.npz", logits=logits, classes=CLASSES)
    columns = {f"logit_{name}": column for name, column in zip(CLASSES, logits.T, strict=True)}
    write_table(columns | {"site": ["<i>north</i>", "south"] * 300}, "log.csv")
    write_table({"confidence": [0.9, 0.9, 0.6], "correct": [1, 0, 1]}, "top1.csv")
    return tmp_path


def section(page, title):
    return next(one for one in page.sections if one.title == title)


COMMANDS = [
    "evaluate reference.npz --target-accuracy 0.95",
    "evaluate top1.csv",
    "calibrate new.npz --reference reference.npz -o out.npz",
    "estimate new.npz --reference reference.npz",
    "estimate log.csv --reference reference.npz --by site --fail-below 0.99",
    "estimate new.npz reference.npz --method nuclear-norm",
    "estimate new.npz reference.npz",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_changes_nothing_else_and_keeps_names_as_text(cli, files, command):
    plain = cli(*command.split(), "--json")
    reported = cli(*command.split(), "--json", "--report", "report.html")
    assert (reported.code, reported.json) == (plain.code, plain.json)
    text = (files / "report.html").read_text("utf-8")
    assert "<h1>" in text
    assert not re.search(r"<script|<i>north|(src|href)=\"(?!data:)", text)


def test_a_report_never_replaces_another_kind_of_file(cli, files):
    before = (files / "reference.npz").read_bytes()
    outcome = cli("evaluate", "reference.npz", "--report", "reference.npz")
    assert (outcome.code, ".html" in outcome.err) == (2, True)
    assert (files / "reference.npz").read_bytes() == before


def test_reports_of_scores_need_nothing_of_the_vision_extra(files):
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["flask", "pillow_heif", "filelock", "openvino"]))
from surefoot.cli.app import app
for command in {[COMMANDS[0], *COMMANDS[2:4]]}:
    app([*command.split(), "--report", "report.html"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    assert "should be right" in (files / "report.html").read_text("utf-8")


def test_the_evaluation_counts_confusions_and_says_which_way_confidence_errs():
    labels = [0] * 60 + [1] * 40
    scores = Scores.from_probabilities([[0.99, 0.01]] * 90 + [[0.01, 0.99]] * 10, ["fox", "dog"])
    page = report.page(metrics.evaluate(scores, labels), scores=scores, labels=labels)
    assert page.headline == "70.0% of the answers are right"
    assert "too sure, by 29.0 points" in page.lines[0]
    assert section(page, "Confusions").parts[0].rows == [["fox", "dog", "30"]]
    worst = section(page, "How good is each class?").parts[0].rows[0]
    assert worst == ["dog", "40", "10", "100%", "25%"]


@pytest.mark.parametrize("method", ["auto", "isotonic", "histogram", "prior-shift"])
def test_calibration_is_measured_on_rows_that_the_fit_did_not_see(method):
    logits, labels = labelled()
    scores = Scores.from_logits(logits)
    calibrator = calibrate.create(method).fit(scores, labels)
    fitted = calibrator.transform(scores).probabilities.copy()
    page = report.page(calibrator, scores=scores, reference=(scores, labels))
    before, after, _ = map(float, re.findall(r"([\d.]+) points", page.lines[0]))
    assert before == round(100 * metrics.ece(scores, labels), 1)
    assert 0.5 < after < before  # in sample, isotonic and histogram would give 0
    np.testing.assert_array_equal(calibrator.transform(scores).probabilities, fitted)


def test_results_show_in_a_notebook_without_restyling_it(fitted):
    logits, labels = labelled()
    scores = Scores.from_logits(logits, CLASSES)
    for result in (metrics.evaluate(scores, labels), estimate.accuracy(scores), fitted[1]):
        text = result._repr_html_()
        assert html.escape(report.page(result).headline) in text
        assert "<body" not in text
        css = re.sub(r"/\*.*?\*/", "", re.split("</?style>", text)[1])
        assert all(
            rule.strip().startswith((".surefoot", "@")) for rule in re.findall(r"([^{}]+)\{", css)
        )


def test_an_unknown_result_is_refused():
    with pytest.raises(InputError, match="no report for dict"):
        report.page({})


def simulated(predictions, rows, classes):
    random = np.random.default_rng(0)
    logits = random.normal(size=(rows, classes)).astype(np.float32)
    logits[np.arange(rows), random.integers(classes, size=rows)] += 4
    scores = Scores.from_logits(2 * logits)
    return replace(
        predictions,
        paths=[predictions.paths[row % len(predictions)] for row in range(rows)],
        scores=scores,
        runner_up=np.argsort(logits)[:, -2],
        novelty=random.random(rows),
        unknown=random.random(rows) < 0.01,
        target_accuracy=0.97,
        estimated_accuracy=estimate.Estimate(0.874, 0.81, 0.92),
        classes=class_outlooks(scores, 0.874),
        skipped=[Skipped(f"{n}\udcff.jpg", "the file is empty") for n in range(rows // 2)],
    )


def test_the_page_of_a_large_run_opens_with_the_answer_and_stays_small(fitted, tmp_path):
    large = simulated(fitted[1], 100_000, 20)
    page = report.page(large)
    assert page.headline == "About 87% of these labels should be right"
    assert "between 81% and 92%" in page.lines[0]
    assert f"To reach 97%, check the {large.check.sum():,} least sure images" in page.lines[1]
    assert len({tile.label for tile in section(page, "The surest").parts[0].tiles}) == 12
    least = section(page, "The least sure").parts[0].tiles[0]
    assert least.remark.startswith(f"{large.confidence[~large.unknown].min():.0%}")
    assert section(page, "Skipped files").parts[0].left_out == 49_000
    page.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1e6


def test_one_image_that_has_since_gone_still_gets_a_page(fitted, tmp_path):
    page = report.page(replace(simulated(fitted[1], 1, 2), root=tmp_path))
    assert "Cannot be read now" in page.html()


def test_classify_and_predict_write_reports(cli, colours, tiny_siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    how = ["--examples", colours / "train", "--model", tiny_siglip, "--ssl", "none"]
    assert cli("fit", *how, "-o", "model").code == 0
    for command in (["classify", colours / "test", *how], ["predict", "model", colours / "test"]):
        result = cli(*command, "--report", f"{command[0]}.html", "--json").json
        text = (tmp_path / f"{command[0]}.html").read_text("utf-8")
        assert f"left: {100 * result['estimated_accuracy']['value']}%" in text
        assert text.count("data:image/jpeg") >= 12


def test_benchmark_writes_a_report(cli, colours, tiny_siglip, tmp_path):
    how = [
        "--model",
        tiny_siglip,
        "--methods",
        "zero-shot,auto",
        "--ssl",
        "none",
        "--shots",
        "2",
        "--plot",
        tmp_path / "plot.png",
    ]
    result = cli("benchmark", colours, *how, "--report", tmp_path / "report.html", "--json").json
    best = max(cell["accuracy"] for cell in result["cells"] if cell["shots"] == 2)
    assert f"gets {best:.1%} right" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_in_a_browser(tab, fitted, tmp_path, width):
    classifier, predictions = fitted
    report.page(predictions, fit=classifier.summary_).save(tmp_path / "report.html")
    requested = []
    tab.on("request", lambda request: requested.append(request.url))
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto((tmp_path / "report.html").as_uri())
    assert [url for url in requested if not url.startswith("data:")] == [tab.url]
    assert tab.evaluate("document.images.length") > 12
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    text = tab.inner_text("body")
    assert all(name in text for name in [*classifier.classes_, "<b>broken.jpg"])
    assert any(name in text for name in predictions.paths)
