from pathlib import Path

import numpy as np
import pytest

from surefoot.traps.bursts import camera_names, gaps_before, shooting_order
from surefoot.traps.records import detections


def times(seconds):
    return np.datetime64("2024-05-01T00:00:00") + np.array(seconds, "m8[s]")


@pytest.mark.parametrize(
    ("root", "name", "camera"),
    [
        ("/cards", "north/cam1/DCIM/100RECNX/a.jpg", "north/cam1"),
        ("/cards", "cam1/dcim/101_btcf/a.jpg", "cam1"),
        ("/cards", "cam1/DCIM/a.jpg", "cam1"),
        ("/cards", "cam1/100EK113/a.jpg", "cam1"),
        ("/cards", "101NORTH/a.jpg", "101NORTH"),
        ("/cards", "a.jpg", "cards"),
        ("/cards/cam1", "DCIM/100MEDIA/a.jpg", "cam1"),
        ("/cards/cam1/DCIM/100RECNX", "a.jpg", "cam1"),
    ],
)
def test_a_camera_is_a_folder_less_the_cards_own_part(root, name, camera):
    assert camera_names(Path(root), [name]) == [camera]


def test_file_numbers_keep_the_order_when_the_clock_is_reset():
    names = [f"IMG_{number}.JPG" for number in range(5, 14)]
    order = shooting_order(names, times([0, 1, 2, 900, 901, 902, 0, 1, 2]))
    assert order.tolist() == list(range(9))


@pytest.mark.parametrize("seed", range(5))
def test_times_give_the_order_of_renamed_files(seed):
    seconds = np.random.default_rng(seed).permutation(np.arange(60) // 3 * 600 + np.arange(60) % 3)
    order = shooting_order([f"{number}.jpg" for number in range(60)], times(seconds))
    assert (np.diff(seconds[order]) > 0).all()


def test_a_stopped_clock_tells_no_gaps():
    assert np.isnan(gaps_before(times([0] * 30))).all()
    assert gaps_before(times([0, 0, 0, 7])).tolist() == [0, 0, 0, 7]


@pytest.mark.parametrize("seed", range(5))
def test_detections_follow_the_rule_of_the_last_record(seed):
    rng = np.random.default_rng(seed)
    cameras, species = rng.choice(["a", "b"], 200), rng.choice(["fox", "jay"], 200)
    minutes = rng.permutation(2000)[:200]
    expected = set()
    for row, minute in enumerate(minutes):
        earlier = minutes[
            (cameras == cameras[row]) & (species == species[row]) & (minutes < minute)
        ]
        if not len(earlier) or minute - earlier.max() >= 30:
            expected.add(row)
    found = detections(cameras, species, times(60 * minutes))
    assert {rows[0] for rows in found} == expected
    assert sorted(np.concatenate(found)) == list(range(200))


def test_a_burst_is_never_split_and_one_without_a_time_stands_alone():
    moments = times(range(5))
    moments[2:] = np.datetime64("NaT")
    found = detections(["a"] * 5, ["fox"] * 5, moments, 0, np.array([1, 1, 2, 2, 3]))
    assert [rows.tolist() for rows in found] == [[0, 1], [2, 3], [4]]
