import html
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from surefoot import InputError, Scores, calibrate, estimate, metrics, report
from surefoot.io.paths import Skipped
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
    "estimate log.csv --by site --method mano",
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
sys.modules.update(dict.fromkeys(["flask", "pillow_heif", "openvino"]))
from surefoot.cli.app import app
for command in {[COMMANDS[0], *COMMANDS[2:4]]}:
    app([*command.split(), "--report", "report.html"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, timeout=300)
    assert "should be right" in (files / "report.html").read_text("utf-8")


def test_the_evaluation_counts_confusions_and_says_which_way_confidence_errs():
    labels = [0] * 60 + [1] * 40
    scores = Scores.from_probabilities([[0.99, 0.01]] * 90 + [[0.01, 0.99]] * 10, ["fox", "dog"])
    page = report.page(metrics.evaluate(scores, labels), scores=scores, labels=labels)
    assert page.headline == "70.0% of the answers are right"
    assert "too sure, by 29.0 points" in page.lines[0]
    assert section(page, "Confusions").parts[0].rows == [["dog", "fox", "30"]]
    worst = section(page, "How good is each class?").parts[0].rows[0]
    assert worst == ["dog", "40", "10", "100% (78–100)", "25% (15–38)", "40% (26–55)"]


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
    return replace(
        predictions,
        paths=[predictions.paths[row % len(predictions)] for row in range(rows)],
        scores=Scores.from_logits(2 * logits),
        novelty=random.random(rows),
        labelled=None,
        target_accuracy=0.97,
        skipped=[Skipped(f"{n}\udcff.jpg", "the file is empty") for n in range(rows // 2)],
    ).with_estimate(estimate.Estimate(0.874, 0.81, 0.92))


def text_of(path):
    page = re.sub(r"<style>.*?</style>", "", Path(path).read_text("utf-8"), flags=re.S)
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", page).split()))


@pytest.mark.parametrize("reference", ["reference.npz", "saved"])
@pytest.mark.parametrize("skill", [3.0, 2.2])
def test_the_rows_left_unchecked_are_as_right_as_the_page_says(cli, files, reference, skill):
    random = np.random.default_rng(0)
    labels = random.integers(5, size=3000)
    known, today = (6 * (random.normal(size=(3000, 5)) + s * np.eye(5)[labels]) for s in (3, skill))
    np.savez("reference", logits=known, labels=labels)
    np.savez("today", logits=today)
    calibrate.Temperature().fit(Scores.from_logits(known), labels).save("saved")
    cli("estimate", "today.npz", "--reference", reference, "--report", "report.html")
    text = text_of("report.html")
    rows = int(re.search(r"To reach 95%, check the ([\d,]+) least", text)[1].replace(",", ""))
    check = softmax(today, axis=1).max(axis=1) < float(re.search(r"is below ([\d.]+)\.", text)[1])
    assert check.sum() == rows < 2700
    assert np.mean((today.argmax(axis=1) == labels)[~check]) >= 0.95


def test_the_verdict_and_the_worst_come_first(cli, files):
    (good, _), (bad, _) = labelled(5400, seed=2), labelled(strength=0.5, seed=3)
    cameras = ["north", "south", "west"] * 1800 + ["east"] * 600
    np.savez("site", logits=np.vstack([good, bad]), classes=CLASSES, camera=cameras)
    np.savez("good", logits=good, classes=CLASSES)
    np.savez("bad", logits=bad, classes=CLASSES)
    for start, worst in (("good.npz bad.npz new.npz", "bad.npz"), ("site.npz --by camera", "east")):
        how = f"{start} --reference reference.npz --fail-below 0.75 --report report.html"
        out, text = cli("estimate", *how.split()).out, text_of("report.html")
        verdict = out.splitlines()[0]
        assert re.match(rf"Failed: [^,]*{worst}", verdict)
        assert re.search(
            rf"{re.escape(verdict)} The lowest accuracy is about \d+%, for .{{0,7}}{worst}", text
        )
        assert "No sign of a loss" not in text + out


def test_pages_carry_the_terminals_warnings_and_figures(cli, files):
    how = ["new.npz", "--reference", "reference.npz", "--report", "report.html", "--json"]
    (warning,) = cli("estimate", *how, "--method", "doc").json["warnings"]
    assert warning in text_of("report.html")
    result = cli(
        "calibrate", *how, "-o", "out.npz", "--method", "temperature", "--coverage", "0.95"
    ).json
    text = text_of("report.html")
    assert f"Temperature {result['temperature']:.4g}" in text
    assert f"Mean set size {result['mean_set_size']:.2f}" in text
    assert result["set_sizes"] == np.bincount(np.load("out.npz")["sets"].sum(axis=1)).tolist()


def test_the_page_of_a_large_run_opens_with_the_answer_and_stays_small(fitted, tmp_path):
    large = simulated(fitted[1], 100_000, 21)
    page = report.page(large, output="out table.csv")
    assert page.headline == "About 87% of these labels should be right"
    assert "between 81% and 92%" in page.lines[0]
    assert f"To reach 97%, check the {large.check.sum():,} least sure images" in page.lines[1]
    assert re.search(
        "column “check” of out table.csv.*surefoot review 'out table.csv'", page.lines[2]
    )
    assert page.figures["Like no class"] == f"{large.unknown.sum():,}"
    galleries = section(page, "Each class").parts
    assert {gallery.title for gallery in galleries} == set(large.scores.classes)
    assert all(gallery.tiles[-1].label.startswith("May be") for gallery in galleries)
    least = section(page, "The least sure").parts[0].tiles[0]
    assert least.remark.startswith(f"{large.confidence[~large.unknown].min():.0%}")
    assert section(page, "Skipped files").parts[0].left_out == 49_000
    page.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1e6


def test_a_camera_trap_page_counts_detections_and_not_photos(fitted):
    run = simulated(fitted[1], 6, 3)
    frames = {
        "camera": np.array(list("AAAABB")),
        "burst": np.array([1, 1, 2, 3, 4, 5]),
        "capture_time": np.datetime64("2025-01-01T22:00:00") + np.array([0, 1, 600, 7200, 0, 9000]),
        "video_time": np.full(6, np.nan),
    }
    scores = Scores.from_logits(9 * np.eye(3)[[1, 1, 1, 1, 1, 0]], ["empty", "fox", "hare"])
    page = report.page(replace(run, scores=scores, frames=frames, origin={"background": "empty"}))
    assert section(page, "Detections by species and camera").parts[0].rows == [
        ["fox", "A\xa0(2), B\xa0(1)", "3"]
    ]
    assert section(page, "Activity by hour").parts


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
    hidden = "[...document.querySelectorAll('.scroll')].some(e => e.scrollWidth > e.clientWidth)"
    assert not tab.evaluate(hidden)
    picture = tab.locator(".gallery img").first
    picture.click()
    assert picture.bounding_box()["width"] > 0.9 * width
    picture.click()
    assert picture.bounding_box()["width"] < 0.5 * width
    text = tab.inner_text("body")
    assert all(name in text for name in [*classifier.classes_, "<b>broken.jpg"])
    assert any(name in text for name in predictions.paths)
