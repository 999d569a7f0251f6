"""Numbers as a page says them."""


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


def goal(fraction: float) -> str:
    """A percentage that someone asked for, with as many decimals as it has."""
    return f"{round(100 * fraction, 4):g}%"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 image" and "2,000 images"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def points(fraction: float) -> str:
    """A difference between two percentages."""
    return f"{100 * fraction:.1f} points"
