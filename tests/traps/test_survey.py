from datetime import timedelta

import numpy as np
import pytest
from made_cards import START, frame, save, write_card, write_clip

from surefoot.io.images.folders import list_images
from surefoot.traps import presence, survey
from surefoot.traps.blocks import Block
from surefoot.traps.cards import Cards
from surefoot.traps.hint import looks_like_cards


def read(folder):
    return Cards.read(list_images(folder, videos=True), None)


def middles(frames):
    return frames["box"][:, :2] + frames["box"][:, 2:] / 2


def test_the_animal_is_found_through_changes_of_exposure_and_of_the_info_bar(tmp_path):
    for tick, (at, light) in enumerate([(0.2, 1), (0.5, 0.7), (0.8, 1.3), (0, 1), (0, 0.6)]):
        image = frame(0, "fox" if at else None, at, light, tick)
        save(image, tmp_path / f"{tick}.jpg", START + timedelta(seconds=tick))
    frames = read(tmp_path).frames
    assert middles(frames[:3]) == pytest.approx(np.c_[[0.2, 0.5, 0.8], [0.625] * 3], abs=0.07)
    assert frames["strength"][:3].min() > 0 > frames["strength"][3:].max()


def test_single_frames_are_compared_with_those_from_the_same_place(tmp_path):
    places = [0.2, 0.5, 0.8] * 2
    for day, at in enumerate([*places, 0.5]):  # the camera is moved twice
        save(
            frame(day // 3, "jay" if day < 6 else None, at),
            tmp_path / f"{day}.jpg",
            START + timedelta(days=day),
        )
    cards = read(tmp_path)
    assert cards.bursts.tolist() == list(range(7))
    assert middles(cards.frames[:6])[:, 0] == pytest.approx(places, abs=0.07)
    assert cards.frames["box"][6].tolist() == [0, 0, 1, 1]


def test_an_animal_that_keeps_still_is_found_against_other_bursts(tmp_path):
    for tick in range(12):
        taken = START + timedelta(hours=tick // 3, seconds=tick)
        save(frame(0, "jay" if tick < 3 else None, 0.3, tick=tick), tmp_path / f"{tick}.jpg", taken)
    cards = read(tmp_path)
    first = cards.frames[cards.key_frames()[:1]]
    assert first["still"].all()
    assert middles(first)[0] == pytest.approx([0.3, 0.625], abs=0.07)


def test_without_times_only_like_frames_are_joined(tmp_path):
    for tick in range(6):
        save(frame(tick // 3, tick=tick), tmp_path / f"{tick}.jpg")
    assert read(tmp_path).bursts.tolist() == [0, 0, 0, 1, 1, 1]


def test_blocks_and_the_cache_change_nothing(tmp_path, empty_cache, monkeypatch):
    write_card(tmp_path / "cam", 0, [["fox", "fox", None], ["jay"] * 4, ["fox"]])
    whole = read(tmp_path / "cam").frames.tobytes()
    monkeypatch.setattr(survey, "BLOCK", 2)
    assert read(tmp_path / "cam").frames.tobytes() == whole
    monkeypatch.setattr(Block, "read", None)
    assert read(tmp_path / "cam").frames.tobytes() == whole


def test_damaged_files_are_listed_and_leave_their_burst_whole(tmp_path):
    files = list(write_card(tmp_path, 0, [["fox"] * 4]))
    files[1].write_bytes(files[1].read_bytes()[:2000])
    files[2].with_suffix(".mp4").write_text("#EXTM3U\n#EXTINF:1,\nother.ts\n")
    cards = read(tmp_path)
    assert cards.bursts.tolist() == [0, 0, 0]
    assert sorted(why[:13] for why in cards.survey.failures.values()) == [
        "damaged image",
        "damaged video",
    ]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mpeg4"), ("a.AVI", "mjpeg"), ("a.mts", "mpeg2video")]
)
def test_a_clip_is_one_burst_whose_crops_show_the_animal(tmp_path, name, codec):
    write_clip(tmp_path / name, 0, "fox", codec)
    cards = read(tmp_path)
    assert len(cards.frames) >= 10
    assert not cards.bursts.any()
    for place in cards.key_frames():
        red, _, blue = np.asarray(cards.crop(place).load(None), float).mean(axis=(0, 1))
        assert red > blue + 10  # the scene is grey


def test_the_real_burst_is_one_burst(shared_data):
    folder = shared_data / "camtrap-dp" / "example" / "media"
    assert read(folder).bursts.tolist() == [0] * 10
    assert looks_like_cards(folder, list_images(folder).names)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("trap_bursts", True), ("coffee_leaves", False), ("neu_steel", False), ("grocery", False)],
)
def test_only_cards_get_the_hint(shared_data, name, expected):
    listing = list_images(shared_data / "images" / name / "test")
    assert looks_like_cards(listing.root, listing.names) == expected


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_the_share_of_bursts_with_an_animal_is_recovered(share):
    rng = np.random.default_rng(0)
    signal = rng.normal(np.where(rng.random(5000) < share, 1, -1))
    chances = presence.with_estimated_share(2 * signal, np.zeros(0))  # 2x is the exact ratio
    assert chances.mean() == pytest.approx(share, abs=0.02)
