import json
import shutil

import numpy as np
import pandas as pd
import pytest
from made_cards import START, frame, save, write_card, write_clip

from surefoot import Classifier, InputError
from surefoot.classifier.camera_traps.viewer import Viewer
from surefoot.io.images.folders import list_images
from surefoot.traps import presence
from surefoot.traps.cards import Cards

pytestmark = pytest.mark.usefixtures("offline")
FOX, JAY, NOTHING = ["fox"] * 5 + [None], ["jay"] * 6, [None] * 3


@pytest.fixture(autouse=True)
def motion_alone(monkeypatch):
    """Random weights cannot tell an animal from scenery by name."""
    monkeypatch.setattr(presence, "appearance", lambda images, *texts: np.zeros(len(images)))


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """The folder, the true labels of may/, and two frames of each species from april/."""
    root = tmp_path_factory.mktemp("field")
    earlier = {}
    for scene in (8, 9):
        earlier |= write_card(root / "april" / f"cam{scene}", scene, [FOX, JAY])
    truth = write_card(root / "may" / "north", 0, [FOX, NOTHING, JAY])
    truth |= write_card(root / "may" / "south", 1, [JAY, FOX, NOTHING])
    truth[write_clip(root / "may" / "west" / "1.mp4", 2, "fox", taken=START)] = "fox"
    return root, truth, dict(list(earlier.items())[::6])


@pytest.fixture
def classifier(tiny_siglip):
    return Classifier(model=tiny_siglip, camera_trap=True)


def labels(predictions):
    pairs = zip(predictions.paths, predictions.labels, strict=True)
    return {predictions.root / path: label for path, label in pairs}


def test_a_burst_has_one_species_and_its_empty_frames(field, classifier):
    root, truth, examples = field
    made = classifier.classify(root / "may", examples, target_recall=0.9)
    assert labels(made) == truth
    assert classifier.summary_.examples == {"fox": 2, "jay": 2, "empty": 0}
    assert classifier.summary_.unlabelled < len(truth) / 2
    bursts = made.frames["burst"]
    assert np.bincount(bursts)[1:].tolist() == [6, 3, 6, 6, 6, 3, 1]
    assert sorted(bursts[made.frames["key_frame"]]) == list(range(1, 8))
    assert len(set(bursts[made.label_next])) == len(made.label_next) > 0
    assert made.missed.low <= made.missed.value <= made.missed.high <= 0.1
    assert made.estimated_accuracy.high - made.estimated_accuracy.low > 0.1


def test_a_saved_model_remembers_and_the_command_writes_the_columns(
    field, tiny_siglip, cli, tmp_path
):
    root, truth, examples = field
    pd.DataFrame(examples.items(), columns=["path", "label"]).to_csv(tmp_path / "ex.csv")
    fit = ("--examples", tmp_path / "ex.csv", "--unlabelled", root / "may", "--model", tiny_siglip)
    options = ("--camera-trap", "--background", "blank", "-o", tmp_path / "model")
    assert cli("fit", *fit, *options).code == 0
    predict = ("predict", tmp_path / "model", root / "may", "-o", tmp_path / "out.csv")
    record = cli(*predict, "--target-recall", 1, "--classes", "fox,jay", "--json").json
    assert (record["cameras"], record["bursts"], record["check"]) == (3, 7, 6)
    assert record["missed"] == {"value": 0, "low": 0, "high": 0}
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["label"].tolist() == [label.replace("empty", "blank") for label in truth.values()]
    assert ((table["not_background"] > 0.5) == (table["label"] != "blank")).all()
    first_and_last = table[["camera", "burst", "capture_time"]].iloc[[1, -1]].to_numpy().tolist()
    assert first_and_last == [["north", 1, "2024-05-01 06:00:01"], ["west", 7, str(START)]]


def test_an_answer_settles_its_burst_and_a_copy_counts_as_the_frame(field, classifier, tmp_path):
    root, truth, examples = field
    files = list(truth)
    copy = shutil.copyfile(files[2], tmp_path / "loose.jpg")
    made = classifier.classify(root / "may", examples | {copy: "marten", files[4]: "empty"})
    assert made.labels[:6] == ["marten"] * 4 + ["empty"] * 2
    assert np.flatnonzero(made.labelled).tolist() == [2, 4]
    assert made.confidence[2] == 1
    assert 1 not in made.frames["burst"][made.label_next]


def test_a_loose_example_is_searched_for_its_animal(classifier, tmp_path, monkeypatch):
    def by_colour(self, encoder, pictures):
        red = [np.mean(np.asarray(picture.load(None)) @ [1, 0, -1] > 100) for picture in pictures]
        return 10 * np.array(red), {}

    monkeypatch.setattr(Viewer, "_appearance", by_colour)
    cards = Cards.read(list_images(save(frame(3, "fox", 0.8), tmp_path / "loose.jpg")), None)
    viewer = Viewer(classifier.fit(classes="fox,jay")._scorer.encoder, None, ["fox"])
    (box,) = viewer.look(cards, np.array([0]), search=True).boxes
    assert box[0] + box[2] / 2 == pytest.approx(0.8, abs=0.1)
    assert viewer.look(cards, np.array([0])).boxes.tolist() == [[0, 0, 1, 1]]


def test_calling_the_key_frame_empty_empties_the_burst(field, classifier):
    root, _, examples = field
    made = classifier.classify(root / "may", examples)
    key = made.paths[np.argmax(made.frames["key_frame"])]
    assert classifier.predict(root / "may", known={key: "empty"}).labels[:6] == ["empty"] * 6


def test_boxes_stand_in_for_motion_and_name_people(field, tiny_siglip, tmp_path):
    root, truth, examples = field
    north = [str(path) for path in truth][:15]
    images = [{"file": path, "detections": []} for path in north]
    images[6]["detections"] = [{"category": "2", "conf": 0.9, "bbox": [0.1, 0.1, 0.2, 0.6]}]
    images[9]["detections"] = [{"category": "1", "conf": 0.9, "bbox": [0.26, 0.54, 0.19, 0.17]}]
    content = {"detection_categories": {"1": "animal", "2": "person"}, "images": images}
    (boxes := tmp_path / "boxes.json").write_text(json.dumps(content))
    made = Classifier(model=tiny_siglip).classify(root / "may", examples, boxes=boxes)
    expected = ["empty"] * 6 + ["person", "empty", "empty", "jay"] + ["empty"] * 5
    assert made.labels == expected + list(truth.values())[15:]
    assert made.frames["box"][9] == pytest.approx([0.26, 0.54, 0.19, 0.17])
    assert made.origin["boxes"] == str(boxes)


def test_cards_on_which_a_detector_saw_nothing(field, classifier, tmp_path):
    root, truth, examples = field
    images = [{"file": str(path), "detections": []} for path in truth]
    (boxes := tmp_path / "boxes.json").write_text(json.dumps({"images": images}))
    made = classifier.classify(root / "may", examples, boxes=boxes)
    assert set(made.labels) == {"empty"}
    assert made.save(tmp_path / "out.csv").exists()


def test_frames_from_memory_and_a_fit_without_a_pool(field, classifier):
    frames = [frame(5, "jay", at, tick=tick) for tick, at in enumerate((0.2, 0.5, 0.8))]
    assert classifier.fit(field[2]).predict(frames).labels == ["jay"] * 3


def test_encoding_ahead_leaves_nothing_for_classify(field, classifier, empty_cache):
    ready = [name for names in classifier.encode(field[0] / "may") for name in names]
    made = classifier.classify(field[0] / "may", classes="fox,jay")
    assert (sorted(ready), made.encoded) == (made.paths, 0)


def test_a_plain_run_merges_nothing_and_suggests_the_option(field, tiny_siglip, cli, tmp_path):
    options = ("--classes", "fox,jay", "--model", tiny_siglip, "-o", tmp_path / "out.csv")
    outcome = cli("classify", field[0] / "may", *options)
    assert "look like camera-trap photos" in outcome.out
    assert "burst" not in pd.read_csv(tmp_path / "out.csv")


def test_a_background_serves_any_folder(tiny_siglip, colours):
    made = Classifier(model=tiny_siglip, background="Green").classify(
        colours / "test", colours / "train", target_recall=1
    )
    assert made.check.tolist() == [label == "green" for label in made.labels]
    assert made.not_background == pytest.approx(1 - made.scores.probabilities[:, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "options", "cause"),
    [
        ({}, {"target_recall": 0.9}, "--background"),
        ({"camera_trap": True}, {"target_recall": 98}, "a fraction"),
        ({"camera_trap": True, "method": "coop"}, {}, "whole files"),
        ({}, {"boxes": "absent.json"}, "Cannot read the boxes"),
    ],
)
def test_refusals(field, tiny_siglip, settings, options, cause):
    with pytest.raises(InputError, match=cause):
        Classifier(model=tiny_siglip, **settings).classify(field[0] / "may", field[2], **options)
