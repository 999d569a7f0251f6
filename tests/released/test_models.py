"""Models, calibrators and training checkpoints of format 1 open whole."""

import numpy as np
import pytest
from torch.optim.optimizer import register_optimizer_step_post_hook

from surefoot import Classifier, InputError, Scores, calibrate

pytestmark = pytest.mark.usefixtures("project")

UNCHANGED = [
    *("zero-shot", "linear-probe", "linear-probe-prior", "tip-adapter", "tip-adapter-f", "gda"),
    *("clip-adapter", "proker", "transclip", "svl-adapter", "svl-adapter-auto"),
    *("svl-adapter-simclr", "coop", "coop-clip-folder", "cocoop", "kgcoop", "proda", "maple"),
    *("prograd", "promptsrc", "network", "network-fine-tuned"),
]
# The default head is fitted again from its stored features, so its probabilities may differ.
FROM_EXAMPLES = [
    *("auto", "auto-int8", "auto-simclr", "auto-no-ssl-no-pool", "auto-groups-prior"),
    *("auto-added", "auto-fast"),
]
FROM_NAMES = ["auto-names", "auto-names-no-pool"]
MODELS = [*UNCHANGED, *FROM_EXAMPLES, *FROM_NAMES]
CALIBRATORS = [
    *("auto", "temperature", "spline", "bias-corrected", "vector", "platt", "histogram"),
    *("isotonic", "multiclass-isotonic", "density-ratio", "density-ratio-proximity", "prior-shift"),
]


def check_answers(classifier, name, then):
    now = classifier.predict("colours/test")
    assert (list(classifier.classes_), now.paths) == (then["classes"], then["paths"])
    assert (now.novelty is not None) == then["has_novelty"]
    accuracy = now.estimated_accuracy
    assert 0 <= accuracy.low <= accuracy.value <= accuracy.high <= 1
    np.testing.assert_allclose(now.scores.probabilities.sum(axis=1), 1, atol=1e-4)
    if name in UNCHANGED:
        np.testing.assert_allclose(now.scores.probabilities, then["probabilities"], atol=2e-3)
    elif name in FROM_EXAMPLES:
        truth = [path.split("/")[0] for path in now.paths]
        labels_then = np.array(then["classes"])[np.argmax(then["probabilities"], axis=1)]
        assert np.mean(np.array(now.labels) == truth) >= np.mean(labels_then == truth) - 0.1


def test_every_stored_file_is_tested(expected):
    assert set(expected["models"]) == set(MODELS)
    assert set(expected["calibrators"]) == set(CALIBRATORS)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_before_and_takes_a_new_class(name, expected):
    loaded, then = Classifier.load(f"models/{name}"), expected["models"][name]
    check_answers(loaded, name, then)
    if then["with_teal"]:
        check_answers(loaded.with_added_classes("teal"), name, then["with_teal"])
    elif name.startswith("network"):
        with pytest.raises(InputError):
            loaded.with_added_classes("teal")


@pytest.mark.parametrize("name", MODELS)
def test_a_model_saved_again_is_the_same(name, tmp_path):
    loaded = Classifier.load(f"models/{name}")
    loaded.save(tmp_path / "model")
    first, second = (
        c.predict("colours/test") for c in (loaded, Classifier.load(tmp_path / "model"))
    )
    np.testing.assert_allclose(second.scores.probabilities, first.scores.probabilities, atol=1e-5)
    assert second.estimated_accuracy.bounds() == pytest.approx(first.estimated_accuracy.bounds())


def test_a_model_remembers_its_examples_and_settings():
    origin = Classifier.load("models/auto-groups-prior").predict("colours/test").origin
    assert origin["template"] == "a {} picture."
    assert sorted(origin["examples"]["label"]) == sorted(["blue", "green", "red"] * 4)
    assert len(set(origin["examples"]["group"])) == 4


def test_opening_a_model_leaves_its_files_alone(project):
    def contents():
        return {file: file.read_bytes() for file in (project / "models/auto").iterdir()}

    before = contents()
    Classifier.load("models/auto").predict("colours/test")
    assert contents() == before


@pytest.mark.parametrize("name", CALIBRATORS)
def test_a_calibrator_gives_the_same_probabilities(name, expected, cli, tmp_path):
    saved, then = f"calibrators/{name}.safetensors", expected["calibrators"][name]
    words = ["calibrators/new.npz", "--reference", saved, *then["options"]]
    assert cli("calibrate", *words, "-o", tmp_path / "out.npy").code == 0
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), then["probabilities"], atol=1e-6)
    if not then["options"] and name != "prior-shift":
        with np.load("calibrators/new.npz") as new:
            scores = Scores.from_logits(new["logits"], new["classes"].tolist())
        found = calibrate.load(saved).transform(scores).probabilities
        np.testing.assert_allclose(found, then["probabilities"], atol=1e-6)


def test_an_interrupted_training_goes_on_where_it_stopped(expected, cli):
    steps, then = [], expected["training"]
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        history = cli(*then["command"]).json["history"]
    assert len(steps) == 2 * 3  # two more epochs of nine images, in threes
    # Processors differ in whether they train in bfloat16.
    for tolerance, now, before in zip((0, 0, 0.05, 0.05), history, then["history"], strict=True):
        assert {key: now[key] for key in before} == pytest.approx(before, abs=tolerance + 1e-9)
    assert len(Classifier.load("interrupted").predict("colours/test")) == 30
