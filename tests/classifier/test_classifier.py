import shutil

import numpy as np
import pytest

from surefoot import Classifier, InputError
from surefoot.io.images.examples import read_examples

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture
def classifier(tiny_siglip):
    return Classifier(model=tiny_siglip)


def accuracy(predictions):
    pairs = zip(predictions.paths, predictions.labels, strict=True)
    return np.mean([path.startswith(label) for path, label in pairs])


@pytest.mark.parametrize("checkpoint", ["tiny_siglip", "tiny_clip"])
def test_examples_are_enough_when_names_mean_nothing(request, checkpoint, colours):
    classifier = Classifier(model=request.getfixturevalue(checkpoint))
    predictions = classifier.classify(colours / "test", colours / "train")
    estimate = predictions.estimated_accuracy
    assert accuracy(predictions) == 1
    assert 0 <= estimate.low <= estimate.value <= estimate.high <= 1
    assert estimate.value > 0.7
    assert sum(c.estimated_count for c in predictions.classes) == pytest.approx(30)


@pytest.mark.parametrize("pooled", [False, True])
def test_names_alone_make_a_model(classifier, colours, tmp_path, pooled):
    classifier.fit(classes="red, green", unlabelled=colours / "test" if pooled else None)
    classifier.save(tmp_path / "model")
    predictions = Classifier.load(tmp_path / "model").predict(colours / "test")
    assert predictions.scores.classes == ("red", "green")
    assert predictions.estimated_accuracy.high - predictions.estimated_accuracy.low > 0.1


def test_classify_is_fit_then_predict_and_needs_no_examples_later(
    tiny_siglip, colours, tmp_path, monkeypatch
):
    checkpoint = shutil.copytree(tiny_siglip, tmp_path / "checkpoint")
    together = Classifier(model=checkpoint).classify(colours / "test", colours / "train")
    fitted = Classifier(model=checkpoint).fit(colours / "train", unlabelled=colours / "test")
    fitted.save(tmp_path / "model")
    shutil.rmtree(colours / "train")
    shutil.rmtree(checkpoint)
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "another machine"))
    apart = Classifier.load((tmp_path / "model").rename(tmp_path / "moved")).predict(
        colours / "test"
    )
    assert np.allclose(apart.scores.probabilities, together.scores.probabilities, atol=1e-5)
    assert np.allclose(apart.novelty, together.novelty, atol=1e-5)
    assert apart.estimated_accuracy.bounds() == pytest.approx(together.estimated_accuracy.bounds())


def test_an_answer_never_depends_on_the_other_images(classifier, colours):
    everything = classifier.classify(colours / "test", colours / "train")
    alone = classifier.predict(colours / "test" / everything.paths[7])
    assert np.allclose(alone.scores.probabilities, everything.scores.probabilities[7], atol=1e-4)
    assert alone.novelty == pytest.approx(everything.novelty[7], abs=1e-4)


def test_folder_names_of_the_images_are_never_read(classifier, colours):
    before = classifier.classify(colours / "test", colours / "train")
    (colours / "test/blue").rename(colours / "test/zebra")
    after = classifier.classify(colours / "test", colours / "train")
    assert np.allclose(np.roll(after.scores.logits, 10, axis=0), before.scores.logits, atol=1e-4)


def test_bad_files_are_listed_and_change_nothing(classifier, colours):
    clean = classifier.classify(colours / "test", colours / "train")
    whole = (colours / "test/red/0.png").read_bytes()
    for name, content in {"cut.png": whole[:999], "empty.jpg": b"", "text.jpg": b"hello"}.items():
        (colours / "test" / name).write_bytes(content)
    (colours / "test/link.jpg").symlink_to("nowhere")
    messy = classifier.classify(colours / "test", colours / "train")
    assert [item.path for item in messy.skipped] == ["cut.png", "empty.jpg", "link.jpg", "text.jpg"]
    assert (messy.paths, messy.estimated_accuracy) == (clean.paths, clean.estimated_accuracy)


def test_one_image_in_two_classes_is_reported_by_path(classifier, colours):
    shutil.copy(colours / "train/red/0.png", colours / "train/blue/copy.png")
    with pytest.raises(InputError, match=r"blue/copy\.png as 'blue' and .*red/0\.png as 'red'"):
        classifier.fit(colours / "train")


def test_copies_count_once_and_join_their_groups(classifier, colours):
    shutil.copy(colours / "train/red/0.png", colours / "copy.png")
    rows = ["train/red/0.png,red,a", "copy.png,red,b", "train/red/1.png,red,b"]
    rows += ["train/red/2.png,red,a", "train/blue/0.png,blue,", "train/blue/1.png,blue,"]
    (colours / "a.csv").write_text("\n".join(["path,label,group", *rows]))
    classifier.fit(colours / "a.csv", unlabelled=colours / "train")
    assert classifier.summary_.examples == {"blue": 2, "red": 3}
    assert classifier.summary_.unlabelled == 12 - 5
    assert sorted(classifier.model_.origin["examples"]["group"]) == ["", "", "a", "a", "a"]


def test_a_mislabelled_example_is_listed(classifier, colours):
    wrong = (colours / "test/red/0.png").rename(colours / "test/blue/wrong.png")
    classifier.fit(colours / "test")
    assert [(s.file, s.looks_like) for s in classifier.summary_.suspects] == [(str(wrong), "red")]


def test_a_class_with_one_example_is_still_predicted(classifier, colours):
    examples = read_examples(colours / "test")
    chosen = {
        p: name for p, name in zip(examples.paths, examples.labels, strict=True) if name != "red"
    }
    predictions = classifier.classify(colours / "train", chosen | {examples.paths[-1]: "red"})
    assert accuracy(predictions) == 1


def test_classes_can_be_added_or_replaced(classifier, colours):
    (colours / "train/empty").mkdir()
    classifier.fit(colours / "train", classes=["001"])
    assert classifier.classes_ == ("blue", "empty", "green", "red", "001")
    assert classifier.with_added_classes("NA,red").classes_ == (*classifier.classes_, "NA")
    predictions = classifier.with_classes("red,blue").predict(colours / "test/red")
    assert set(predictions.labels) == {"red"}


@pytest.mark.parametrize(
    ("classes", "cause"),
    [("cat", "at least two"), ("cat,dog,cat", "named twice"), ("Red Fox,red_fox", "differ only")],
)
def test_bad_class_lists_are_refused(classifier, classes, cause):
    with pytest.raises(InputError, match=cause):
        classifier.fit(classes=classes)
