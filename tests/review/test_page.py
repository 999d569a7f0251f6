"""The review as its user meets it, with real keys and clicks."""

import json
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np

from surefoot.io.images.examples import read_examples
from surefoot.review import Review, background
from surefoot.review.learner import Learner

SPECIES = [f"white_tailed_species_{letter}" for letter in "abcdefghijklmnopqr"]


def shown(window):
    """The name of the question, once its image can be seen."""
    window.sees("#stage .loaded")
    return window.text("#name")


def keys(window):
    return dict(
        window.each("#choices .choice:has(kbd)", "[e.lastChild.title, e.firstChild.textContent]")
    )


def press_classes(window, count, truth):
    names = []
    for _ in range(count):
        names.append(shown(window))
        window.press(keys(window)[truth(names[-1])])
    return names


def tiles(window, view):
    window.until(f"document.querySelector('#{view}-tiles .tile')")
    return dict(window.each(f"#{view}-tiles .tile", "[e.title, e.querySelector('.text').title]"))


def test_label_with_refits_then_mend_an_old_answer(new_window, serving, review, truth):
    with serving(review) as url:
        window = new_window(url)
        first, guess = shown(window), window.text("#likely .first .text")
        window.keys([("down", "Enter"), ("down", "Enter"), ("up", "Enter")])  # held down
        before = keys(window)
        names = press_classes(window, 20, truth)
        window.sees("#saved", "21 answers saved")
        window.sees("#basis", "Measured on 21 answers, 3 of them drawn")
        waiting = shown(window)
        window.press("Control+Enter")
        window.until("!document.querySelector('nav .behind')")
        assert (shown(window), keys(window)) == (waiting, before)

        window.click("nav a", "Answers")
        while first not in tiles(window, "answers"):
            place = window.text("#answers-place")
            window.click("#older")
            window.until(f"document.querySelector('#answers-place').textContent != '{place}'")
        assert tiles(window, "answers")[first] == guess
        window.click("#answers-tiles .tile", index=-1)
        window.type("newt")
        window.press("Enter")
        window.sees("#answers-tiles .caption", "newt")
        assert review.answers == {name: truth(name) for name in names} | {first: "newt"}

        window.click("nav a", "Results")
        window.sees("#files a", "report.html")
        window.sees("#behind", "up to date")
        assert "newt" in read_examples(review.folder / "examples.csv").labels


def test_only_what_is_on_screen_is_saved(new_window, serving, project):
    review = Review(project / "predictions.csv")
    broken, first = review.next(2)
    with serving(review) as url:
        (project / "images" / broken).write_text("no longer an image")
        window = new_window(url)
        window.sees("#stage", "cannot be shown")
        window.press("Enter", "1", "ArrowRight")
        assert shown(window) == first
        window.type("newt <img src=x onerror=boom()>")
        window.press("Control+Enter")
        assert window.each("#typed", "e.value") == ["newt <img src=x onerror=boom()>"]
        window.press("Enter", "Control+Enter")
        window.sees("#saved", "1 answer saved")
        window.until("!document.querySelector('nav .behind')")
        window.press("ArrowLeft")
        window.sees("#last", "Took back “newt <img")
        assert shown(window) == first
        assert "newt" not in window.text(".panel")
        window.press("Enter")
        assert review.answers == {broken: None}

        window.click("#choices .choice", times=2)
        window.sees("#saved", "1 answer saved")
        shown(window)
        window.press("ArrowRight")
        window.until("document.querySelector('.undo').title.includes('skip')")
        assert review.store.log.answers.labelled == {first: review.classes[0]}


def test_two_tabs_and_a_restart(new_window, serving, review, table):
    with serving(review) as url:
        one, other = new_window(url), new_window(url)
        name = shown(one)
        assert shown(other) == name
        one.press("1")
        other.sees("#saved", "1 answer saved")
        other.press("2")
        other.sees("#problem", "in another tab")
        assert review.answers == {name: review.classes[0]}
        skipped = shown(other)
        other.press("ArrowRight")
        one.until("document.querySelector('.undo').title.includes('skip')")
    shown(one)
    one.press("1")
    one.sees("#problem", "not saved")
    with serving(Review(table), urlsplit(url).port) as fresh:
        one.goto(url)
        one.sees("h1", "out of date")
        one.goto(fresh)
        shown(one)
        one.press("ArrowLeft")
        one.sees("#last", f"Took back the skip of {skipped}")
        assert shown(one) == skipped


def test_21_classes_and_a_burst_fit_a_narrow_window(new_window, serving, fitted, tmp_path):
    rows = np.arange(36)
    frames = {
        "camera": np.array(["north", "south"])[rows // 18],
        "burst": rows // 6,
        "capture_time": np.full(36, np.datetime64("NaT", "s")),
        "key_frame": rows % 6 == 1,
        "box": np.tile([0.25, 0.5, 0.5, 0.25], (36, 1)),
    }
    replace(fitted[1], frames=frames).save(tmp_path / "cards.csv")
    review = Review(tmp_path / "cards.csv", classes=SPECIES[:7])
    with serving(review, paused=True) as url:
        window = new_window(f"{url}#audit", 420, 740)
        name, before = shown(window), keys(window)
        assert len(window.each("#strip img")) == 6
        assert window.each("#stage rect", "[e.x.baseVal.value, e.height.baseVal.value]") == [
            [12, 10]
        ]
        assert not window.each("#likely .choice")
        window.click("#play")
        window.until(f"document.querySelector('#stage img').alt != {json.dumps(name)}")
        window.click("#play")

        review.add_classes(SPECIES[7:])
        window.sees("#choices .choice", SPECIES[-1])
        assert keys(window) == before
        outside = "(b => b.bottom > innerHeight || b.right > innerWidth)(e.getBoundingClientRect())"
        assert not any(window.each("#stage, #choices, .actions button, footer, nav a", outside))
        assert window.each("#stage", "e.clientHeight")[0] > 160
        assert not any(window.each("#choices .text", "e.scrollWidth > e.clientWidth"))
        window.click("#choices .choice", SPECIES[-1])
        window.sees("#saved", "1 answer saved")
        assert review.answers == {name: SPECIES[-1]}

        window.click("nav a", "Grid")
        window.until("document.querySelector('#grid-group optgroup[label=Cameras]')")
        window.each("#grid-group", "(e.value = 'camera:south', e.onchange({target: e}))")
        assert set(tiles(window, "grid")) == set(fitted[1].paths[19::6]) - {name}

        window.click("nav a", "Label")
        for _ in range(5):
            shown(window)
            window.press("ArrowRight")
        window.sees("#stage", "you skipped 5 images")


def test_a_grid_is_corrected_and_confirmed_and_classes_are_merged(new_window, serving, review):
    with serving(review) as url:
        window = new_window(f"{url}#grid", 900, 600)
        labels = tiles(window, "grid")
        assert 1 < len(labels) < 12
        window.until("!document.querySelector('#confirm').disabled")
        window.click("#grid-tiles .tile", index=1)
        window.press("Enter")
        window.sees("#last", "Choose a class for the selected")
        window.type("newt")
        window.press("Enter")
        window.click("#confirm", times=2)
        window.sees("#saved", f"{len(labels)} answers saved")
        assert review.answers == labels | {list(labels)[1]: "newt"}
        assert not tiles(window, "grid").keys() & labels.keys()

        window.click("nav a", "Classes")
        window.click("#class-rows input", index=-1)
        window.press("Control+a")
        window.type("=1+1")
        window.click("#class-rows button", "Merge")
        window.sees("#last", "is now")
        assert review.answers[list(labels)[1]] == "=1+1"


def test_a_bare_folder_is_labelled_while_it_is_encoded(
    new_window, serving, project, tiny_siglip, monkeypatch
):
    encode, resume = Learner.encode, threading.Event()

    def slowly(learner):
        names = [name for batch in encode(learner) for name in batch]
        yield names[:20]
        resume.wait(60)
        yield names[20:]

    monkeypatch.setattr(Learner, "encode", slowly)
    monkeypatch.setattr(background, "FIRST_IMAGES", 20)
    review = Review(project / "images", model=tiny_siglip, ssl="none", target_accuracy=0.5)
    with serving(review) as url:
        window = new_window(url)
        window.sees("#classes-title", "What is in these images?")
        window.click("#names")
        window.type("0, 1, 2")
        window.click("#add")
        press_classes(window, 3, lambda name: name[0])
        window.sees("#activity", "Encoding images: 20 of 37")
        window.sees("#targets", "50% accuracy: not yet")
        assert not (review.folder / "predictions.csv").exists()
        resume.set()
        window.click("#audit")
        press_classes(window, 17, lambda name: name[0])  # over half, whatever is drawn
        window.sees("#targets", "50% accuracy: reached")
        window.click("nav a", "Results")
        window.sees("#files a", "predictions.csv")


def test_the_command_prints_the_measured_estimate_and_stops_on_ctrl_c(review, table, truth):
    review.answer_all({name: truth(name) for name in review.next(12)})
    command = [
        sys.executable,
        "-m",
        "surefoot",
        "review",
        table,
        "--audit",
        "--no-browser",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        timer = threading.Timer(60, process.kill)
        timer.start()
        announced = json.loads(process.stdout.readline())
        with urlopen(announced["url"], timeout=60) as page:
            assert page.status == 200
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
        timer.cancel()
    assert announced["estimated_accuracy"] == review.estimated_accuracy.bounds()
    assert len(read_examples(announced["labels"]).paths) == 12
