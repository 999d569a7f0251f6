from dataclasses import asdict

import numpy as np
import pytest

from surefoot import Classifier, metrics
from surefoot.benchmark.dataset import Dataset
from surefoot.benchmark.few_shot import few_shot
from surefoot.benchmark.results import Trial, summarise
from surefoot.errors import InputError


def test_a_cell_holds_the_means_of_its_trials():
    trials = [
        Trial("gda", 4, 0, accuracy=0.6, ece=0.1, estimate=0.7, low=0.5, high=0.9, seconds=9),
        Trial("gda", 4, 1, accuracy=0.7, ece=0.2, estimate=0.5, low=0.4, high=0.6, seconds=1),
        Trial("gda", 4, 2, accuracy=0.8, ece=0.3, estimate=0.8, low=0.8, high=0.8, seconds=2),
        Trial("gda", 0, 0, accuracy=0.1, ece=0.3, estimate=0.8, low=0.8, high=0.8, seconds=2),
    ]
    four, none = summarise(trials)
    expected = {"accuracy": 0.7, "spread": 0.1, "ece": 0.2, "estimate_error": 0.1}
    expected |= {"interval_width": 0.2, "covered": 2, "trials": 3, "seconds": 2}
    assert asdict(four) == pytest.approx({"method": "gda", "shots": 4} | expected)
    assert (none.shots, none.spread, none.covered) == (0, 0, 0)


@pytest.mark.parametrize("method", ["zero-shot", "proker"])
def test_a_trial_grades_what_classify_answers(colours, tiny_siglip, method):
    (trial,) = few_shot(colours, methods=[method], shots=[2], seeds=1, model=tiny_siglip).trials
    examples = Dataset.open(colours).examples(2, 0)
    found = Classifier(method=method, model=tiny_siglip).classify(colours / "test", examples)
    truth = np.array([path.split("/")[0] for path in found.paths])
    assert trial.accuracy == (truth == found.labels).mean()
    assert trial.ece == pytest.approx(metrics.ece(found.scores, truth))
    assert trial.estimate == pytest.approx(found.estimated_accuracy.value)


def test_zero_shots_run_once_and_only_for_methods_that_can(colours, tiny_siglip):
    methods = ["gda", "zero-shot", "gda"]
    result = few_shot(colours, methods=methods, shots=[1, 0, 1], seeds=2, model=tiny_siglip)
    assert [(t.method, t.shots, t.seed) for t in result.trials] == [
        *(("gda", 1, 0), ("gda", 1, 1)),
        *(("zero-shot", 0, 0), ("zero-shot", 1, 0), ("zero-shot", 1, 1)),
    ]


def test_damaged_files_and_small_classes_are_reported(colours, tiny_siglip):
    for name in ("test/blue/0.png", "train/red/0.png"):
        (colours / name).write_text("not an image")
    (colours / "train/green/0.png").unlink()
    result = few_shot(colours, methods=["gda"], shots=[4], seeds=1, model=tiny_siglip)
    assert (result.test_images, result.examples[4].short_classes) == (29, ("green", "red"))
    assert [item.path for item in result.skipped] == [
        str(colours / name) for name in ("test/blue/0.png", "train/red/0.png")
    ]
    assert result.trials[0].accuracy == 1


def test_two_images_a_class_are_not_called_sixteen(colours, tiny_siglip):
    for folder in (colours / "train").iterdir():
        for file in sorted(folder.iterdir())[2:]:
            file.unlink()
    result = few_shot(colours, methods=["gda"], shots=[1, 16], seeds=1, model=tiny_siglip)
    assert list(map(str, result.examples.values())) == ["1 example", "2 examples"]
    (warning,) = result.warnings
    assert warning.startswith("At 16 shots a class had 2 examples")


def test_no_readable_test_image_is_refused(colours, tiny_siglip):
    for file in colours.glob("test/*/*"):
        file.write_bytes(b"")
    with pytest.raises(InputError, match="No test image can be read"):
        few_shot(colours, methods=["gda"], model=tiny_siglip)
