"""Progress on stderr: a live bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from surefoot.progress import Advance

SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BETWEEN_UPDATES = 0.1  # working out the rate costs more than checking a cached file


@contextmanager
def draw(description: str, total: int | None) -> Iterator[Advance]:
    """Show one job with its rate and the time left."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True)
    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        refresh_per_second=4,
    )
    job = bars.add_task(description, total=total, status="")
    last_line = last_update = time.monotonic()
    done = 0

    def advance(steps: int) -> None:
        nonlocal done, last_line, last_update
        done += steps
        if time.monotonic() - last_update < SECONDS_BETWEEN_UPDATES:
            return
        last_update = time.monotonic()
        bars.update(job, completed=done)
        state = bars.tasks[0]
        status = f"{state.completed:,.0f}" + (f"/{total:,}" if total else "")
        if state.speed:
            status += f", {state.speed:,.1f} a second"
        if state.time_remaining:
            status += f", {timedelta(seconds=state.time_remaining)} left"
        bars.update(job, status=status)
        if bars.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            print(f"{description}: {status}", file=sys.stderr)

    if bars.disable:
        yield advance
    else:
        with bars:
            yield advance
