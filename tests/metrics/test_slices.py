import pytest

from surefoot import InputError
from surefoot.metrics import Slicing

TIMES = [
    "2024-12-30T23:59:59+09:00",
    "2025-01-05 00:00:00.123456789",
    "2025/01/06 08:00",
    "1736121600000",  # 6 January 2025
    "",
    "2024:12:30 01:00:00",
]


def rows(slicing):
    return {part.name: part.rows.tolist() for part in slicing.slices}


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        (None, {"2024-12-30": [0, 5], "2025-01-05": [1], "2025-01-06": [2, 3]}),
        ("week", {"2025-W01": [0, 1, 5], "2025-W02": [2, 3]}),
        ("month", {"2024-12": [0, 5], "2025-01": [1, 2, 3]}),
    ],
)
def test_times_are_grouped_by_period_in_order(every, expected):
    assert list(rows(Slicing.of("time", TIMES, every)).items()) == [*expected.items(), ("", [4])]


def test_only_times_make_a_series():
    assert [part.position for part in Slicing.of("day", ["10", "9"]).slices] == [9, 10]
    assert [part.position for part in Slicing.of("camera", ["10", "9"]).slices] == [None, None]


def test_a_date_that_could_be_read_two_ways_is_refused():
    with pytest.raises(InputError, match="holds '01/02/2025'"):
        Slicing.of("time", ["01/02/2025"], "day")
