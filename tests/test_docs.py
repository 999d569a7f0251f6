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
    kinds = "python|sh" if page.name == "quick-start.md" else "python"
    return re.findall(rf"^```({kinds})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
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
        for line in code.splitlines():
            outcome = cli(*shlex.split(line)[1:])
            assert outcome.code == 0, f"{line}: {outcome.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
        assert options == set(re.findall(r"^\| `(--[\w-]+)", sections[name], re.M)), name
