import json

import pytest

from surefoot import InputError
from surefoot.io.images.boxes import Boxes, Detection
from surefoot.io.images.folders import Listing

NAMES = ["a/1.jpg", "b/1.jpg", "b/2.mp4"]
BOX = [0.1, 0.2, 0.3, 0.4]
CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle", "4": "red fox"}


def found(category="1", conf=0.9, **more):
    return {"category": category, "conf": conf, "bbox": BOX, **more}


def read(tmp_path, content, root="cards", names=NAMES):
    file, listing = tmp_path / "boxes.json", Listing(tmp_path / root, names, [])
    file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig")
    return Boxes.read(file, listing).of(listing)


def megadetector(*images):
    return {"info": {}, "detection_categories": CATEGORIES, "images": list(images)}


@pytest.mark.parametrize("start", ["", "cards/", "D:\\Field\\May\\", "/mnt/other/CARDS/"])
def test_paths_may_start_anywhere(tmp_path, start):
    content = megadetector(
        {"file": f"{start}a/1.jpg", "detections": [found("1", 0.3), found("2")]},
        {"file": f"{start}b\\1.jpg", "detections": []},
        {"file": f"{start}b/2.mp4", "frame_rate": 20, "detections": [found("4", frame_number=30)]},
    )
    assert read(tmp_path, content) == {
        0: Detection(0.9, "person", tuple(BOX)),
        1: Detection(),
        2: Detection(0.9, "animal", tuple(BOX), 1.5),
    }


def test_one_camera_does_not_take_anothers_boxes(tmp_path):
    content = megadetector(
        {"file": "a/1.jpg", "detections": [found()]}, {"file": "b/1.jpg", "detections": []}
    )
    assert read(tmp_path, content, "cards/b", ["1.jpg"]) == {0: Detection()}
    with pytest.raises(InputError, match="None of the files"):
        read(tmp_path, content, "cards/c", ["1.jpg"])
    del content["images"][1]
    with pytest.raises(InputError, match="None of the files"):
        read(tmp_path, content, "cards", ["b/1.jpg", "c/1.jpg"])


def test_a_failure_is_not_an_empty_frame_and_an_unlisted_category_is(tmp_path):
    content = megadetector(
        {"file": "a/1.jpg", "failure": "Failure image access"},
        {"file": "b/1.jpg", "failure": None, "detections": [found("9")]},
    )
    assert read(tmp_path, content) == {1: Detection()}


def test_speciesnet_own_format(tmp_path):
    entry = {"filepath": "cards/b/1.jpg", "detections": [found("2", label="human")]}
    assert read(tmp_path, {"predictions": [entry]}) == {1: Detection(0.9, "person", tuple(BOX))}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("path,label", "not MegaDetector's"),
        ([], "not MegaDetector's"),
        ({"info": {}}, "lacks 'images'"),
        (
            megadetector({"file": "a/1.jpg", "detections": [found(bbox=[9, 9, 80, 60])]}),
            "fractions",
        ),
    ],
)
def test_other_content_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)
