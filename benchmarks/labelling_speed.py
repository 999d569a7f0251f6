"""The waits in `surefoot review` on a bare folder of 20,000 new photos, with an empty cache.

The photos have 3 megapixels, and are being encoded throughout. Needs the dev extra and Chromium:
python -m benchmarks.labelling_speed
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.harness import DATA, print_table

FILES, DISTINCT, SCENES = 20_000, 2000, 100
ANSWERS, SECONDS_AN_ANSWER, GRIDS, SECONDS_A_GRID = 30, 1, 5, 4
# From the key's own time stamp to the frame after what replaces the images has been decoded.
STOPWATCH = """
window.waits = [];
const images = () => [...document.querySelectorAll("#stage img, #grid-tiles img")];
const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.addEventListener("keydown", async (event) => {
  const before = images()[0];
  await Promise.resolve();
  while (!images().length || images()[0] === before) await frame();
  await Promise.all(images().map((image) => image.decode()));
  await frame();
  waits.push(performance.now() - event.timeStamp);
}, { capture: true });
"""


def write_photos(folder: Path) -> None:
    """Bytes after a JPEG's end make it new to the cache. The files past `DISTINCT` are links."""
    scenes = []
    for file in sorted((DATA / "images/trap_bursts/test").glob("*/*.jpg"))[::7][:SCENES]:
        Image.open(file).resize((2048, 1536)).save(content := io.BytesIO(), "JPEG", quality=90)
        scenes.append(content.getvalue())
    folder.mkdir()
    for number in range(FILES):
        if number < DISTINCT:
            (folder / f"{number}.jpg").write_bytes(scenes[number % SCENES] + b"%d" % number)
        else:
            os.link(folder / f"{number % DISTINCT}.jpg", folder / f"{number}.jpg")


def waits(tab, key: str, times: int, seconds: float, ready: str) -> list[str]:
    for _ in range(times):
        tab.wait_for_selector(ready)
        tab.wait_for_timeout(1000 * seconds)
        tab.keyboard.press(key)
    tab.wait_for_function(f"waits.length >= {times}")
    measured = tab.evaluate("waits.splice(0)")
    return [f"{np.median(measured):.0f} ms", f"{max(measured):.0f} ms"]


def main() -> None:
    classes = ",".join(folder.name for folder in (DATA / "images/trap_bursts/train").iterdir())
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        write_photos(photos := Path(scratch) / "photos")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 900}, bypass_csp=True)
        tab.set_default_timeout(180_000)
        command = [sys.executable, "-m", "surefoot", "review", photos, "--classes", classes]
        environment = os.environ | {"SUREFOOT_CACHE": str(Path(scratch) / "cache")}
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "--no-browser", "--json"], stdout=subprocess.PIPE, env=environment
        ) as server:
            try:
                tab.goto(json.loads(server.stdout.readline())["url"])
                rows = [["The page", f"{time.perf_counter() - start:.1f} s", ""]]
                tab.wait_for_selector("#stage .loaded")
                rows.append(["The first question", f"{time.perf_counter() - start:.1f} s", ""])
                tab.evaluate(STOPWATCH)
                asked = waits(tab, "1", ANSWERS, SECONDS_AN_ANSWER, "#stage .loaded")
                tab.click("nav a[href='#grid']")
                confirmed = waits(tab, "Enter", GRIDS, SECONDS_A_GRID, "#confirm:enabled")
                rows += [["The next image", *asked], ["The next grid", *confirmed]]
            finally:
                server.kill()
    print_table(["Wait for", "Median", "Worst"], rows)


if __name__ == "__main__":
    main()
