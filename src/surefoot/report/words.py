"""Numbers as a page or the terminal says them."""

from math import ceil, floor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from surefoot.metrics import Interval


def share(fraction: float | None, decimals: int = 0) -> str:
    """A percentage that never rounds to a certainty that is not there."""
    if fraction is None:
        return "–"
    step = 10.0 ** -(decimals + 2)
    if 1 - step / 2 <= fraction < 1:
        return f">{1 - step:.{decimals}%}"
    if 0 < fraction <= step / 2:
        return f"<{step:.{decimals}%}"
    return f"{fraction:.{decimals}%}"


def about(fraction: float) -> str:
    """`share` for a sentence: "about 87%" or "over 99%"."""
    text = share(fraction)
    return {">": f"over {text[1:]}", "<": f"under {text[1:]}"}.get(text[0], f"about {text}")


def span(low: float, high: float, word: str = "to") -> str:
    """An interval in whole percentages, or in tenths where those would hide its width."""
    decimals = int(high - low < 0.03)
    return f"{low:.{decimals}%} {word} {high:.{decimals}%}"


def share_within(interval: "Interval | None") -> str:
    """Such as "87% (81–92)". The ends are rounded outwards."""
    if interval is None:
        return "–"
    return f"{share(interval.value)} ({_ends(100 * interval.low, 100 * interval.high)})"


def number_within(interval: "Interval") -> str:
    """Such as "1,200 (950–1,400)"."""
    return f"{interval.value:,.0f} ({_ends(interval.low, interval.high)})"


def _ends(low: float, high: float) -> str:
    return f"{floor(round(low, 6)):,}–{ceil(round(high, 6)):,}"


def goal(fraction: float) -> str:
    """A percentage that someone asked for, with as many decimals as it has."""
    return f"{round(100 * fraction, 4):g}%"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 image" and "2,000 images"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def points(fraction: float) -> str:
    """A difference between two percentages."""
    return f"{100 * fraction:.1f} points"
