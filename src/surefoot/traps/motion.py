"""Finding the animal in a frame by what other frames of the same scene cannot explain.

The background is a robust least-squares blend of similar frames. A small network reads what is
left, at three scales, and gives each cell of the frame the log-odds of lying on an animal.
"""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image
from scipy import ndimage, special

WIDTH, HEIGHT = 160, 120
WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)
WINDOW = 12  # frames before and after, among which references are sought
MAX_REFERENCES = 8
# Frames whose detail correlates less than this show different scenes.
MIN_CORRELATION = 0.2
_DARK = 16  # grey levels added before the logarithm, so that noise in the dark stays small
_LIGHTING = 31  # pixels. Wider changes than this are exposure, flash or cloud.
_SCALES = (3, 5, 11)  # cells

Box = tuple[float, float, float, float]  # x, y, width and height, as fractions of the frame


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A frame as motion is measured on it.

    Attributes:
        lighting: The blurred log brightness.
        detail: The log brightness less `lighting`.
        signature: A coarse unit vector of `detail`, whose dot products are correlations.
        scene: The rows between the info bars.
    """

    lighting: np.ndarray
    detail: np.ndarray
    signature: np.ndarray
    scene: slice

    @classmethod
    def of(cls, image: Image.Image) -> "Thumbnail":
        grey = np.asarray(image.convert("L").resize((WIDTH, HEIGHT), Image.Resampling.BOX))
        top, bottom = _bar_rows(grey), _bar_rows(grey[::-1])
        scene = np.log(grey[top : HEIGHT - bottom] + np.float32(_DARK))
        brightness = np.pad(scene, ((top, bottom), (0, 0)), "edge")
        lighting = _blur(brightness, _LIGHTING)
        detail = brightness - lighting
        # The root keeps one bright animal from outweighing the rest of the scene.
        coarse = _cells(detail).ravel()
        coarse = np.sign(coarse) * np.sqrt(np.abs(coarse))
        signature = coarse / (np.linalg.norm(coarse) + 1e-6)
        return cls(_cells(lighting), detail, signature, slice(top, HEIGHT - bottom))


def most_similar(frame: Thumbnail, others: list[Thumbnail]) -> list[Thumbnail]:
    """Those that can serve as its background: not from by day for night, or before a move."""
    correlations = np.array([frame.signature @ other.signature for other in others])
    best = np.argsort(-correlations, kind="stable")[:MAX_REFERENCES]
    return [others[index] for index in best if correlations[index] >= MIN_CORRELATION]


def animal_log_odds(frame: Thumbnail, references: list[Thumbnail]) -> np.ndarray:
    """For each cell of 2 × 2 pixels, the log-odds that it lies on an animal."""
    hidden, hidden_bias, output, output_bias = network()
    features = cell_features(frame, references)
    log_odds = np.maximum(features @ hidden + hidden_bias, 0) @ output + output_bias
    return np.where(scene_cells(frame), ndimage.uniform_filter(log_odds, 3), -np.inf)


def strongest_blob(log_odds: np.ndarray, outside: Box | None = None) -> Box:
    """The box round the likeliest animal, or the likeliest that lies `outside` a box."""
    chances, (height, width) = special.expit(log_odds.astype(float)), log_odds.shape
    if outside:
        left, top, across, down = np.rint(np.multiply(outside, (width, height) * 2)).astype(int)
        chances[top : top + down, left : left + across] = 0
    blobs, _ = ndimage.label(chances >= chances.max() / 2)
    strongest = np.bincount(blobs.ravel(), chances.ravel() ** 2)[1:].argmax()
    rows, columns = ndimage.find_objects(blobs)[strongest]
    size = (columns.stop - columns.start) / width, (rows.stop - rows.start) / height
    return columns.start / width, rows.start / height, *size


def cell_features(frame: Thumbnail, references: list[Thumbnail]) -> np.ndarray:
    """What the network reads, of shape (HEIGHT / 2, WIDTH / 2, features)."""
    others = np.stack([reference.detail for reference in references])
    background = _blend(frame.detail, others)
    residual = frame.detail - background
    maps = _cells(
        np.stack(
            [
                np.abs(residual),
                residual,
                np.abs(frame.detail - others).min(axis=0),
                np.abs(others - background).mean(axis=0),  # leaves and water always move
                _texture(frame.detail),
                _texture(background),
            ]
        )
    )
    usual = np.median(_blur(maps[0], 3)) + 0.003  # the floor is JPEG noise
    scaled = [np.log(np.abs(_blur(maps, size)) / usual + 0.5) for size in _SCALES]
    lighting = frame.lighting - frame.lighting.mean()
    height = np.broadcast_to(np.linspace(-1, 1, len(lighting), dtype="f4")[:, None], lighting.shape)
    plain = np.stack([height, height**2, lighting, _cells(frame.detail), _cells(background)])
    return np.moveaxis(np.concatenate([*scaled, plain]), 0, -1)


def scene_cells(frame: Thumbnail) -> np.ndarray:
    """Which cells lie outside the info bars."""
    inside = np.zeros(frame.lighting.shape, bool)
    inside[(frame.scene.start + 1) // 2 : frame.scene.stop // 2] = True
    return inside


def _blend(detail: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mix of `others` nearest to `detail` in absolute error, by reweighted least squares."""
    basis, target = others.reshape(len(others), -1), detail.ravel()
    weights = np.ones_like(target)
    for _ in range(3):
        weighted = basis * weights
        gram = weighted @ basis.T
        ridge = (0.01 * gram.diagonal().mean() + 1e-9) * np.eye(len(gram), dtype="f4")
        blend = np.linalg.solve(gram + ridge, weighted @ target) @ basis
        errors = np.abs(target - blend)
        weights = 1 / (errors + 0.7 * errors.mean() + 1e-4)
    return blend.reshape(detail.shape)


def _bar_rows(grey: np.ndarray) -> int:
    """How many rows at the top are an info bar, which is largely pure black or pure white."""
    edge = grey[: HEIGHT // 10]
    flat = np.flatnonzero(np.maximum((edge < 8).mean(axis=1), (edge > 247).mean(axis=1)) > 0.3)
    return int(flat[-1]) + 2 if len(flat) else 0


def _texture(detail: np.ndarray) -> np.ndarray:
    return np.abs(detail - ndimage.uniform_filter(detail, 3))


def _cells(pixels: np.ndarray) -> np.ndarray:
    rows = pixels[..., ::2, :] + pixels[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _blur(maps: np.ndarray, size: int) -> np.ndarray:
    once = ndimage.uniform_filter(maps, size, axes=(-2, -1))
    return once if size <= 3 else ndimage.uniform_filter(once, size, axes=(-2, -1))


@cache
def network() -> list[np.ndarray]:
    """The shipped weights, which recipes/refit_motion.py rebuilds."""
    stored = json.loads(files(__package__).joinpath("motion_weights.json").read_text())
    names = ("hidden", "hidden_bias", "output", "output_bias")
    return [np.array(stored[name], np.float32) for name in names]
