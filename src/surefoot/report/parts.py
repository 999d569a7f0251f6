"""The parts of which every report is made. They hold plain text, which the template escapes."""

import base64
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from surefoot.io.store.outputs import output_path

if TYPE_CHECKING:
    from surefoot.estimate import Estimate
    from surefoot.metrics import Interval

MAX_ROWS = 1000  # keeps a page small, whatever the number of classes or skipped files


@dataclass(frozen=True)
class Plot:
    """A drawn plot, and what it shows for those who cannot see it."""

    source: str
    description: str

    @classmethod
    def of(cls, description: str, plot: Callable[..., object], *data: Any, rows: int = 0) -> Self:
        """Draw `plot(ax, *data)` in the shared style, tall enough to name that many `rows`."""
        from surefoot.report import style

        with style.figure(height=style.height_for(rows)) as figure:
            plot(figure.subplots(), *data)
            return cls(data_url("image/svg+xml", style.svg(figure)), description)


@dataclass(frozen=True)
class Table:
    """Rows of text. The first `text_columns` are set on the left, and the rest as numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left_out: int
    text_columns: int

    @classmethod
    def of(cls, header: Sequence[str], rows: Iterable[Sequence[str]], text: int = 1) -> Self:
        """At most `MAX_ROWS` of the rows, with a count of the others."""
        rest = iter(rows)
        return cls(header, list(islice(rest, MAX_ROWS)), sum(1 for _ in rest), text)


@dataclass(frozen=True)
class Tile:
    """A thumbnail and its caption. `source` is None if the file can no longer be read."""

    source: str | None
    name: str
    label: str
    remark: str


@dataclass(frozen=True)
class Gallery:
    """A grid of thumbnails, each of which a click enlarges."""

    tiles: Sequence[Tile]
    title: str = ""
    text: str = ""


@dataclass(frozen=True)
class Section:
    """A titled card. Two that are not `wide` share a row where there is room."""

    title: str
    text: str
    parts: Sequence[Plot | Table | Gallery] = ()
    wide: bool = False


@dataclass(frozen=True)
class Page:
    """A report: the answer in plain words, then the evidence.

    Attributes:
        subject: What was looked at, in one line.
        accuracy: Drawn as a point and its interval on a scale from 0 to 100%.
        alerts: What must be read before the headline: a verdict, or that nothing checks it.
        figures: A few figures by their captions.
    """

    subject: str
    headline: str
    lines: Sequence[str]
    accuracy: "Estimate | Interval | None" = None
    alerts: Sequence[str] = ()
    figures: dict[str, str] = field(default_factory=dict)
    sections: Sequence[Section] = ()

    def html(self) -> str:
        """The whole document. It needs no other file and no network, and runs no script."""
        return self._render("document.html")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the document atomically."""
        with output_path(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        return self._render("page.html")

    def _render(self, template: str) -> str:
        text = _templates().get_template(template).render(page=self)
        return text.encode(errors="backslashreplace").decode()  # file names need not be Unicode


def data_url(media_type: str, content: bytes) -> str:
    """A file as an address that holds it."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    static = files(__package__) / "static"
    css = "".join((static / name).read_text("utf-8") for name in ("base.css", "report.css"))
    templates.globals.update(css=Markup(css))
    return templates
