import shutil

import numpy as np
import pytest
from PIL import Image

from surefoot import Classifier

# Each would run, load something or break the page, were it taken for markup or a formula.
HOSTILE_CLASSES = ["<img src=x onerror=alert(1)>", "=1+1", '$\\frac{$ {{7*7}} "猫"']
HOSTILE_FILE = "<svg onload=alert(2)> \"x\" 'y' &amp; #?%41.png"


def write_run(folder, model, classes):
    """Classify 36 noisy pictures of three colours. A picture's name starts with its colour."""
    random = np.random.default_rng(0)

    def picture(path, colour):
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = 40 + 170 * np.eye(3)[colour] + random.normal(0, 25, (40, 48, 3))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
        return path

    examples = {picture(folder / "examples" / f"{n}.png", n % 3): classes[n % 3] for n in range(6)}
    for n in range(36):
        picture(folder / "images" / f"{n % 3}-{n} {HOSTILE_FILE}", n % 3)
    (folder / "images" / "<b>broken.jpg").write_text("not an image")
    classifier = Classifier(model=model, ssl="none")
    predictions = classifier.classify(folder / "images", examples)
    predictions.save(folder / "predictions.csv")
    return classifier, predictions


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, tiny_siglip):
    """A classifier and its predictions, with hostile names throughout."""
    return write_run(tmp_path_factory.mktemp("run"), tiny_siglip, HOSTILE_CLASSES)


@pytest.fixture
def table(fitted, tmp_path):
    """A fresh copy of that run's table."""
    fitted[1].save(tmp_path / "predictions.csv")
    return tmp_path / "predictions.csv"


@pytest.fixture
def truth():
    """The true class of an image, from its name."""
    return lambda name: HOSTILE_CLASSES[int(name[0])]


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if found is None:
        pytest.skip("needs Chromium on PATH (on Debian: apt-get install chromium)")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=["--disable-gpu"])


@pytest.fixture
def tab(browser):
    """A browser tab. The test fails if a script raises an error or opens a dialog."""
    tab, alarms = browser.new_page(), []
    tab.on("pageerror", lambda error: alarms.append(str(error)))
    tab.on("dialog", lambda dialog: (alarms.append(dialog.message), dialog.dismiss()))
    yield tab
    tab.close()
    assert not alarms
