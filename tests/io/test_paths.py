import pytest

from surefoot.io.paths import NONE, SEVERAL, match_paths

KNOWN = ["a/1.jpg", "b/1.jpg", "b/caf\N{LATIN SMALL LETTER E WITH ACUTE}.jpg"]


@pytest.mark.parametrize(
    ("names", "known", "expected"),
    [
        (["./b/1.jpg", "D:\\x\\A\\1.JPG", "cafe\N{COMBINING ACUTE ACCENT}.jpg"], KNOWN, [1, 0, 2]),
        (["1.jpg", "c/1.jpg", ""], KNOWN, [SEVERAL, NONE, NONE]),
        (["a/1"], KNOWN, [0]),
        (["a/1.jpg", "b/1.jpg"], ["1.jpg"], [SEVERAL, SEVERAL]),
        (["1.jpg", "b/1.jpg"], ["1.jpg"], [0, NONE]),
        (["A.jpg", "a.jpg"], ["a.jpg", "A.jpg"], [1, 0]),
        (["D:/cam2/1.jpg"], ["/mnt/cam1/1.jpg", "/mnt/cam1/2.jpg"], [NONE]),
    ],
)
def test_a_name_fits_one_path_or_none(names, known, expected):
    assert match_paths(names, known) == expected


def test_the_root_tells_one_camera_from_the_next():
    names = ["cam1/1.jpg", "cam2/1.jpg", "cam2/2.jpg"]
    assert match_paths(names, ["1.jpg", "2.jpg"], "/cards/cam1") == [0, NONE, NONE]
