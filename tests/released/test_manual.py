"""Every import, call, command and option that the first release's manual showed still works."""

import inspect
import re
from operator import attrgetter
from pkgutil import resolve_name

import pytest
import typer

from surefoot import Classifier, calibrate, estimate, metrics, report
from surefoot.cli.app import app

PAGES_WITH_CODE = ["calibration", "default-head", "estimate", "open-vocabulary", "report"]
PAGES_WITH_CODE += ["scores", "training"]
# Names from the prose, each with the keywords that it was shown with.
NAMES = """
InputError
progress
Scores.from_logits classes
Scores.from_probabilities classes
Classifier method model template prior ssl simclr_steps tuner_steps dac pid fast precision ray
Classifier.classify images examples classes target_accuracy on_rows
Classifier.fit examples classes unlabelled
Classifier.predict images target_accuracy on_rows
Classifier.load folder
Classifier.save folder
Classifier.with_classes
Classifier.with_added_classes
adapt.Head
benchmark.few_shot.few_shot methods shots
calibrate.CALIBRATORS
calibrate.Calibrator
calibrate.Spline
calibrate.BiasCorrectedTemperature
calibrate.Vector
calibrate.Platt
calibrate.Histogram bins
calibrate.Isotonic
calibrate.MulticlassIsotonic
calibrate.DensityRatio.fit proximity
calibrate.PriorShift.adapt scores prior
calibrate.Conformal coverage method by_class
estimate.ESTIMATORS
estimate.Estimator
estimate.Estimate
estimate.accuracy scores reference reference_labels method
metrics.Evaluation
metrics.Outcomes.from_arrays confidence correct
metrics.bootstrap metric scores labels
metrics.ece scores labels bins binning
metrics.piece proximity
metrics.proximity
metrics.threshold_for_accuracy
report.page fit scores labels reference
report.base_to_new_plots
report.few_shot_plot
report.training_plot
report.style.figure
train.GradientDecayLoss.cross_entropy
train.PIDController loss optimizer gains period bounds compensate supply_decay
train.PIDController.as_published loss optimizer
train.PIDController.observe logits labels
train.PIDController.state_dict
train.callbacks.lightning.PIDCallback
train.callbacks.transformers.PIDCallback
train.losses.FocalLoss
train.losses.CosFaceLoss
train.losses.CosineHead
train.losses.CenterLoss
train.losses.DCALoss
train.prompts.TUNERS
train.prompts.tuner.Tuner
"""


@pytest.fixture
def page(unpacked):
    return lambda name: (unpacked / f"manual/{name}.md").read_text("utf-8")


def first_column(text, heading):
    """The names in code type in the first column of the table under a heading."""
    section = re.search(rf"^{heading}\n(.*?)(?=^##|\Z)", text, re.M | re.S)[1]
    names = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\| (`.*?) \|", section, re.M)))
    assert names
    return [name for name in names if name != "--method" or heading.startswith("###")]


@pytest.mark.parametrize("line", NAMES.strip().splitlines(), ids=lambda line: line.split()[0])
def test_a_name_is_there_with_its_keywords(line):
    name, *keywords = line.split()
    if "lightning" in name:
        pytest.importorskip("lightning")
    found = resolve_name(f"surefoot.{name}")
    assert found is not None
    if keywords:
        inspect.signature(found).bind_partial(**dict.fromkeys(keywords))


@pytest.mark.parametrize("name", PAGES_WITH_CODE)
def test_the_examples_run(name, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"^```python\n(.*?)^```", page(name), re.M | re.S), {}
    assert blocks
    for code in blocks:
        exec(compile(code, name, "exec"), names)


def test_every_option_is_there(page):
    commands = typer.main.get_command(app).commands
    for name in re.findall(r"^### (\w+)", page("reference"), re.M):
        options = {o for p in commands[name].params for o in (*p.opts, *p.secondary_opts)}
        assert {*first_column(page("reference"), f"### {name}"), "--json"} <= options, name


def test_every_method_and_metric_is_there(page):
    for name in first_column(page("methods"), "# Methods"):
        Classifier(method=name)
    assert set(first_column(page("calibration"), "## Methods")) <= set(calibrate.CALIBRATORS)
    for name in first_column(page("estimate"), "## Methods"):
        estimate.create(name)
    for name in first_column(page("scores"), "## Metrics"):
        assert name == "equal_mass_ece" or callable(getattr(metrics, name))  # that one is a field
    for name in first_column(page("report"), "## Plots"):
        assert callable(resolve_name(f"surefoot.report.plots.{name}"))


def test_predictions_have_what_was_shown(project, tmp_path):
    classifier, rows = Classifier(precision="fp32"), []
    predictions = classifier.classify(
        "colours/test", examples="colours/train", target_accuracy=0.95, on_rows=rows.append
    )
    shown = ["paths", "labels", "confidence", "scores", "classes", "skipped"]
    shown += ["estimated_accuracy.value", "estimated_accuracy.low", "estimated_accuracy.high"]
    assert all(attrgetter(name)(predictions) is not None for name in shown)
    assert {"path", "label", "confidence"} <= set(rows[0])
    columns = (
        "path label confidence runner_up runner_up_confidence novelty unknown check label_next"
    )
    assert set(columns.split()) <= set(predictions.columns())
    predictions.save(tmp_path / "predictions.csv")
    assert "<html" in report.page(predictions, fit=classifier.summary_).html()
    assert "<figure" in predictions._repr_html_()
