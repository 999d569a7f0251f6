"""From labelled files to labelled crops. A frame's label teaches through its whole burst."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from surefoot.classifier.camera_traps.burst_set import BurstSet
from surefoot.classifier.camera_traps.viewer import Viewer
from surefoot.classifier.examples import MAX_EXAMPLES
from surefoot.encode.pictures import Picture
from surefoot.io.images.boxes import Boxes
from surefoot.io.images.examples import Examples
from surefoot.io.images.folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES, Listing, is_clutter
from surefoot.traps.cards import Cards


def example_crops(
    examples: Examples,
    files: list[Picture],
    pool: Cards,
    boxes: Boxes | None,
    viewer: Viewer,
    background: str,
) -> tuple[Examples, BurstSet]:
    """The examples once for each crop that stands for them, with those crops.

    Those of one burst are one group, unless the user has grouped them.
    """
    made: list[tuple[int, str, Picture, float]] = []  # example, burst, crop and weight
    for number, (cards, found) in enumerate(_on_cards(examples, files, pool, boxes)):
        teachers = _teachers(cards, found, examples, background)
        frames = np.array(sorted({place for place, _ in teachers}), int)
        # As a whole scene, a loose example would teach the scene.
        animals = [place for place, row in teachers if examples.labels[row] != background]
        crops = viewer.look(cards, frames, search=np.isin(frames, animals))
        indices, weights = {place: i for i, place in enumerate(crops.frames)}, crops.weights
        for place, row in teachers:
            if (index := indices.get(place)) is not None:
                burst = f"burst {number}.{cards.bursts[place]}"
                made.append((row, burst, crops.pictures[index], float(weights[index])))
        for row, reason in cards.survey.failures.items():
            for example in found.get(row, ()):
                files[example] = replace(files[example], failure=reason)
    for row, file in enumerate(files):
        if file.failure or examples.paths[row] in examples.in_memory:
            made.append((row, f"image {row}", file, 1))
    taught = examples.take([row for row, *_ in made])
    groups = [examples.groups[row] or burst for row, burst, *_ in made]
    blended = np.array([f"{burst} {examples.labels[row]}" for row, burst, *_ in made])
    weights = np.array([weight for *_, weight in made])
    images = BurstSet(taught.paths, [picture for _, _, picture, _ in made], blended, weights)
    return replace(taught, groups=groups, skipped=examples.skipped), images


def _on_cards(
    examples: Examples, files: list[Picture], pool: Cards, boxes: Boxes | None
) -> Iterator[tuple[Cards, dict[int, list[int]]]]:
    """Cards that hold examples, with the examples by the position of their file there.

    A copy of a frame on the pool's cards is that frame. Any other lies among its own neighbours.
    """
    in_pool = {file.digest: row for row, file in enumerate(pool.survey.files)}
    found: dict[int, list[int]] = defaultdict(list)
    elsewhere: dict[str, list[int]] = defaultdict(list)
    for row, (path, file) in enumerate(zip(examples.paths, files, strict=True)):
        if file.failure or path in examples.in_memory:
            continue
        if file.digest in in_pool:
            found[in_pool[file.digest]].append(row)
        else:
            elsewhere[os.path.normpath(path)].append(row)
    yield pool, found
    folders = {Path(path).parent for path in elsewhere}
    paths = sorted({str(file) for folder in folders for file in _media(folder)} | set(elsewhere))
    found = {row: elsewhere[path] for row, path in enumerate(paths) if path in elsewhere}
    yield Cards.read(Listing(Path.cwd(), paths, []), boxes, wanted=found), found


def _media(folder: Path) -> Iterator[Path]:
    for file in folder.iterdir():
        if file.name.lower().endswith(IMAGE_SUFFIXES + VIDEO_SUFFIXES) and not is_clutter(
            file.name
        ):
            yield file


def _teachers(
    cards: Cards, found: dict[int, list[int]], examples: Examples, background: str
) -> list[tuple[int, int]]:
    """Pairs of a frame to crop and the example whose label it takes.

    A burst with one species lends its key frames. Otherwise each example has only its own.
    """
    files = cards.frames["file"]
    own: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for place in np.flatnonzero(np.isin(files, list(found))).tolist():
        own[int(cards.bursts[place])] += [(place, row) for row in found[files[place]]]
    empty = {p for pairs in own.values() for p, row in pairs if examples.labels[row] == background}
    keys, teachers = defaultdict(list), []
    for place in cards.key_frames(excluded=empty).tolist():
        keys[int(cards.bursts[place])].append(place)
    limit = max(MAX_EXAMPLES // max(len(examples.paths), 1), 1)
    for burst, pairs in own.items():
        animals = [(place, row) for place, row in pairs if examples.labels[row] != background]
        species = {examples.labels[row] for _, row in animals}
        # One frame under two labels keeps its own crop, so that the fit refuses it.
        if keys[burst] and len(species) == 1 and empty.isdisjoint(place for place, _ in animals):
            pairs = [pair for pair in pairs if pair not in animals]
            # A confirmed example goes first, so that the burst counts as confirmed too.
            row = min(animals, key=lambda pair: examples.paths[pair[1]] in examples.unconfirmed)[1]
            teachers += [(place, row) for place in keys[burst][:limit]]
        # A clip has many frames, of which one will do.
        teachers += [(place, row) for row, place in {r: p for p, r in reversed(pairs)}.items()]
    return teachers
