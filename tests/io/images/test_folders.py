import pytest

from surefoot import InputError
from surefoot.io.images.folders import list_images


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def test_each_image_is_found_once_and_clutter_never(tmp_path):
    root = tmp_path / "photos"
    wanted = ["a/A.JPG", "a/b/café, au lait.png", "z.heic"]
    clutter = [".ipynb_checkpoints/a.jpg", "__MACOSX/a.jpg", "a/._A.JPG", "Thumbs.db", "notes.txt"]
    touch(root, *wanted, *clutter, "../beside/outside.jpg")
    (root / "a/loop").symlink_to(root)
    (root / "a/up").symlink_to(tmp_path)
    (root / "0 shortcut").symlink_to(root / "a/b")
    (root / "itself").symlink_to(root / "itself")
    listing = list_images(root)
    assert (listing.names, listing.skipped) == (wanted, [])


def test_a_linked_folder_elsewhere_is_searched(tmp_path):
    touch(tmp_path, "disk/a.jpg", "photos/b.jpg")
    (tmp_path / "photos/more").symlink_to(tmp_path / "disk")
    assert list_images(tmp_path / "photos").names == ["b.jpg", "more/a.jpg"]


def test_raw_files_are_listed_as_skipped(tmp_path):
    touch(tmp_path, "a.CR2")
    with pytest.raises(InputError, match=r"No images.*a\.CR2: camera RAW"):
        list_images(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        list_images(tmp_path / "nowhere")
