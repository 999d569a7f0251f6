"""The review as its user meets it: the command in its own process, and a real browser."""

import json
import signal
import subprocess
import sys

import pytest

from surefoot.io.images.examples import read_examples
from surefoot.io.tables.files import read_text_columns

expect = pytest.importorskip("playwright.sync_api", reason="needs playwright").expect
expect.set_options(timeout=60_000)


@pytest.fixture
def start(table, tab):
    """Start the command and open its page. Gives the process and the file of answers."""
    started = []

    def run(*options):
        command = [sys.executable, "-m", "surefoot", "review", table, "--no-browser", "--json"]
        started.append(subprocess.Popen([*command, *options], stdout=subprocess.PIPE))
        announced = json.loads(started[-1].stdout.readline())
        tab.goto(announced["url"])
        tab.wait_for_selector("#stage img")
        return started[-1], announced["labels"]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def press_class(tab, label):
    tab.keyboard.press(str(1 + tab.locator("#choices .text").all_text_contents().index(label)))


def test_label_twenty_undo_one_kill_restart_and_refit(tab, start, table, truth):
    server, labels = start()
    given = {}
    for turn in range(20):
        name = tab.text_content("#name")
        given[name] = tab.text_content("#choices .first .text") if turn % 2 else truth(name)
        if turn % 2:
            tab.keyboard.press("Enter")
        else:
            press_class(tab, truth(name))
    expect(tab.locator("#saved")).to_have_text("20 answers saved")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#saved")).to_have_text("19 answers saved")
    undone, _ = given.popitem()
    assert tab.text_content("#name") == undone

    server.kill()
    server.wait()
    tab.keyboard.press("Enter")
    expect(tab.locator("#problem")).to_contain_text("not saved")
    saved = read_examples(labels)
    assert (
        dict(zip((path.split("/")[-1] for path in saved.paths), saved.labels, strict=True)) == given
    )

    server, _ = start()
    expect(tab.locator("#saved")).to_have_text("19 answers saved")
    assert tab.text_content("#name") == undone
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#refit-status")).to_contain_text("Refitted on 19 answers")
    assert tab.text_content("#name") == undone
    refit = read_text_columns(table.with_name("predictions-review") / "predictions.csv")
    assert refit["reviewed"].count("true") == 19
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0


def test_typing_skipping_and_an_audit_on_a_narrow_screen(tab, start, truth):
    tab.set_viewport_size({"width": 360, "height": 740})
    _, labels = start("--audit")
    assert tab.locator("#choices .first").count() == 0
    tab.keyboard.press("Enter")  # there is no guess to confirm
    tab.keyboard.type("newt <img src=x onerror=alert(3)>\n")
    tab.keyboard.type("NEWT\n")  # finds the class, and makes no second one
    tab.keyboard.type("oops")
    tab.keyboard.press("Escape")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#basis")).to_contain_text("Measured on 3 of")
    assert read_examples(labels).labels == ["newt <img src=x onerror=alert(3)>"] * 2

    def width():
        return tab.locator("#interval").bounding_box()["width"]

    wide = width()
    for _ in range(22):
        press_class(tab, truth(tab.text_content("#name")))
        tab.wait_for_selector("#stage img")
    expect(tab.locator("#basis")).to_contain_text("Measured on 25 of")
    assert width() < wide / 2
    assert tab.locator("img, svg").count() == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360

    tab.click("#label-mode")
    tab.wait_for_selector("#choices .first")
    tab.keyboard.down("Enter")
    tab.keyboard.down("Enter")  # held down
    tab.keyboard.up("Enter")
    tab.keyboard.press("ArrowRight")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#last")).to_contain_text("Took back")
    assert len(read_examples(labels).labels) == 25
