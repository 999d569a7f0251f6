"""Classifiers of images that meet corruptions or other styles: small CNNs, and linear probes."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

from recipes.shifted_features import Maker, Sets, merged_classes, probe_logits, with_skews

SIDE = 32
STYLED_SIDE = 64
SET_ROWS = 1000
STEPS = 400
NETWORKS = ("pooled", "dense", "deep")
CNN_SETS = ("digits", "eurosat", "neu_steel", "blood_cells", "solar_thermal")
STYLED_SETS = ("eurosat", "grocery", "cifar100", "neu_steel")
STYLED_ENCODER = "microsoft/resnet-18"


def blur(x: Tensor, sigma: float) -> Tensor:
    taps = torch.exp(-(torch.arange(-6.0, 7.0) ** 2) / (2 * sigma**2))
    taps = (taps / taps.sum()).expand(x.shape[1], 1, 1, -1)
    x = F.conv2d(F.pad(x, [6] * 4, "replicate"), taps, groups=x.shape[1])
    return F.conv2d(x, taps.transpose(2, 3), groups=x.shape[1])


def rotate(x: Tensor, degrees: float) -> Tensor:
    angle = np.radians(degrees) * (2 * torch.randint(2, (len(x),)) - 1)
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([cos, -sin, 0 * cos, sin, cos, 0 * cos], 1).view(-1, 2, 3)
    return F.grid_sample(x, F.affine_grid(matrices, list(x.shape), False), align_corners=False)


def occlude(x: Tensor, side: int) -> Tensor:
    offset = torch.arange(SIDE) - torch.randint(SIDE - side + 1, (2, len(x), 1))
    rows, columns = (offset >= 0) & (offset < side)
    return torch.where(rows[:, None, :, None] & columns[:, None, None, :], 0.5, x)


CORRUPTIONS: dict[str, tuple[Callable[..., Tensor], tuple[float, ...]]] = {
    "noise": (lambda x, s: x + s * torch.randn_like(x), (0.03, 0.08, 0.2)),
    "blur": (blur, (0.6, 1.1, 2.0)),
    "contrast": (lambda x, s: x.mean((1, 2, 3), keepdim=True).lerp(x, s), (0.7, 0.45)),
    "bright": (lambda x, s: x + s, (0.08, 0.25)),
    "rotate": (rotate, (8, 25)),
    "pixelate": (lambda x, s: F.interpolate(F.interpolate(x, s, mode="area"), SIDE), (20, 9)),
    "occlude": (occlude, (7, 15)),
    "speckle": (lambda x, s: x.where(torch.rand_like(x) > s, torch.rand_like(x)), (0.05,)),
    "shift": (lambda x, s: x.roll((s, s), (2, 3)), (3,)),
}
STYLES: dict[str, Callable[[Tensor], Tensor]] = {
    "photo": lambda x: x,
    "grey": lambda x: x.mean(1, keepdim=True).expand_as(x).sqrt(),
    "cartoon": lambda x: (8 * blur(x, 0.6)).round() / 8,
    "negative": lambda x: 1 - x,
    "sketch": lambda x: 1 - 6 * (x - blur(x, 1.5)).abs().mean(1, keepdim=True).expand_as(x),
}


def makers(images: Path) -> Iterator[tuple[str, Maker]]:
    """FAMILY_CLASSIFIER, and what makes its sets. `images` has a folder for each data set."""
    for name in CNN_SETS:
        for kind in NETWORKS:
            yield f"{name.split('_')[0]}_{kind}", partial(cnn_sets, images / name, kind)
    for name in STYLED_SETS:
        for style in STYLES:
            yield f"styles_{name}-{style}", partial(style_sets, images / name, style)


def network(kind: str, channels: int, n_classes: int) -> nn.Module:
    def block(inputs: int, outputs: int, pool: int = 2) -> list[nn.Module]:
        normalise = nn.Identity() if kind == "dense" else nn.BatchNorm2d(outputs)
        return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(pool), normalise, nn.ReLU()]

    layers = [*block(channels, 16), *block(16, 32), *block(32, 64)]
    if kind == "deep":
        layers += [*block(64, 64, 1), *block(64, 128), nn.Flatten(), nn.Linear(512, n_classes)]
    elif kind == "pooled":
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, n_classes)]
    else:
        layers += [nn.Flatten(), nn.Linear(1024, 96), nn.ReLU(), nn.Linear(96, n_classes)]
    return nn.Sequential(*layers)


def cnn_sets(folder: Path, kind: str, rng: np.random.Generator) -> Sets:
    """Train on two fifths of the images; the rest give the reference and the test sets."""
    torch.manual_seed(int(rng.integers(2**31)))
    x, y = read_images(folder, SIDE)
    train, reference, test = np.split(rng.permutation(len(y)), [len(y) * 2 // 5, len(y) * 3 // 5])
    model = network(kind, x.shape[1], y.max() + 1)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=STEPS)

    def logits_of(batch: Tensor) -> Tensor:
        return model((4 * batch - 2).contiguous(memory_format=torch.channels_last))

    for _ in range(STEPS):
        batch = rng.choice(train, 32)
        seen = x[batch].roll(rng.integers(-2, 3, 2).tolist(), (2, 3))
        optimizer.zero_grad()
        F.cross_entropy(logits_of(seen), torch.as_tensor(y[batch])).backward()
        optimizer.step()
        schedule.step()
    model.eval()

    @torch.no_grad()
    def run(images: Tensor) -> np.ndarray:
        return torch.cat([logits_of(batch) for batch in images.clamp(0, 1).split(100)]).numpy()

    test = test[:SET_ROWS]
    sets = {"reference": (run(x[reference]), y[reference]), "clean": (run(x[test]), y[test])}
    for name, (corrupt, strengths) in CORRUPTIONS.items():
        for level, strength in enumerate(strengths, 1):
            sets[f"{name}{level}"] = run(corrupt(x[test], strength)), y[test]
    return with_skews(sets, ["clean", "noise2", "blur2", "contrast2"], rng)


def style_sets(folder: Path, source: str, rng: np.random.Generator) -> Sets:
    """A probe on a pretrained encoder, trained in one style and tested in the others."""
    features, labels = styled_features(folder)
    count = len(labels)
    train, reference, test = np.split(rng.permutation(count), [count * 3 // 10, count // 2])
    logits = probe_logits(features[source][train], labels[train], rng)
    sets = {"reference": (logits(features[source][reference]), labels[reference])}
    for style, styled in features.items():
        sets["clean" if style == source else style] = logits(styled[test]), labels[test]
    return with_skews(sets, [style for style in STYLES if style != source], rng, ratios=(10,))


@cache
@torch.no_grad()
def styled_features(folder: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    images, labels = read_images(folder, STYLED_SIDE)
    encoder = AutoModel.from_pretrained(STYLED_ENCODER).to(memory_format=torch.channels_last)
    features = {
        style: torch.cat(
            [encoder(4 * draw(x).clamp(0, 1) - 2).pooler_output for x in images.split(50)]
        )
        .flatten(1)
        .numpy()
        for style, draw in STYLES.items()
    }
    return features, merged_classes(features["photo"], labels)


@cache
def read_images(folder: Path, side: int) -> tuple[Tensor, np.ndarray]:
    """A data set with a folder for each class, or scikit-learn's digits."""
    if folder.name == "digits":
        digits = load_digits()
        small = torch.as_tensor(digits.images[:, None] / 16, dtype=torch.float32)
        return F.interpolate(small, side, mode="bilinear"), digits.target
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".png"))
    pixels = np.array([Image.open(p).convert("RGB").resize((side, side)) for p in paths])
    labels = np.unique([p.parent.name for p in paths], return_inverse=True)[1]
    return torch.as_tensor(pixels).permute(0, 3, 1, 2) / 255, labels
