"""The manual's examples run, on tiny checkpoints, and its links and reference are whole."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from surefoot.cli.app import app
from surefoot.encode import checkpoint

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page):
    """The Python examples, and the shell ones that need no files of the reader's own."""
    pattern = r"^```(python|sh(?=\n# runs as is))\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run(page, cli, tiny_siglip, offline, tmp_path, monkeypatch):
    resolve = checkpoint.Checkpoint.resolve
    tiny = {checkpoint.DEFAULT_CHECKPOINT: tiny_siglip}
    monkeypatch.setattr(
        checkpoint.Checkpoint, "resolve", lambda name: resolve(tiny.get(name, name))
    )
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, code in blocks(page):
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", "").splitlines()[1:]:
            outcome = cli(*shlex.split(line, comments=True)[1:])
            assert outcome.code == 0, f"{line}: {outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_has_every_option():
    sections = dict(
        re.findall(
            r"^### (\w+)\n(.*?)(?=^##)",
            (ROOT / "docs/reference.md").read_text("utf-8"),
            re.M | re.S,
        )
    )
    for name, command in typer.main.get_command(app).commands.items():
        options = {p.opts[0] for p in command.params if p.opts[0].startswith("-")} - {"--json"}
        assert options == set(
            re.findall(r"(?:^\| |above: |`, (?!.* \|$))`(--[\w-]+)", sections[name], re.M)
        ), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_shown_has_the_options_shown(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r"^surefoot (\w+)([^#\n]*)", page.read_text("utf-8"), re.M):
        known = {word for p in commands[name].params for word in p.opts + p.secondary_opts}
        assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= known, name
