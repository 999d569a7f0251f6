import numpy as np
import pandas as pd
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


def test_videos_and_absent_disks_are_listed(tmp_path):
    touch(tmp_path, "a.jpg", "b.AVI", "notes.txt")
    (tmp_path / "site2").symlink_to(tmp_path / "unplugged")
    video, link = list_images(tmp_path).skipped
    assert (video.path, link.path) == ("b.AVI", "site2")
    assert "video" in video.reason
    assert "unplugged, which is absent" in link.reason
    assert list_images(tmp_path, videos=True).names == ["a.jpg", "b.AVI"]


def test_images_in_memory_go_by_their_row(tmp_path):
    pixels = np.zeros((5, 6, 3), np.uint8)
    listing = list_images([pixels, tmp_path / "a.jpg", b"jpeg"])
    assert listing.names == ["0", str(tmp_path / "a.jpg"), "2"]
    assert listing.take([2, 1]).sources == [b"jpeg", str(tmp_path / "a.jpg")]
    frame = pd.DataFrame({"image": [{"bytes": b"jpeg", "path": "a.jpg"}]})
    for images, count in ((pixels, 1), (np.stack([pixels] * 2), 2), (b"jpeg", 1), (frame, 1)):
        assert len(list_images(images).in_memory) == count


def test_a_tensors_channels_are_not_taken_for_images():
    torch = pytest.importorskip("torch")
    for tensor, count in ((torch.zeros(3, 5, 6), 1), (torch.zeros(2, 3, 5, 6), 2)):
        assert [image.shape for image in list_images(tensor).sources] == [(5, 6, 3)] * count
