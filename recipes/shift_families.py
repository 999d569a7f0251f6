"""Make further families of shifted test sets, in the format of ../shared/data/shifts.

    python benchmarks/shift_families.py OUT [--images FOLDER ...]

Always made: Gaussian logits, other people's predictions under new class mixes, zero-shot and
few-shot heads on the shared features, probes that meet noise, new kinds of each class or restyled
images, and small CNNs on three image sets. Each `--images` folder (a folder per class) adds a
family of three CNNs. A file is named FAMILY_CLASSIFIER.npz, and is kept if it is there already.
"""

import argparse
import zlib
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from torch import nn
from torch.nn import functional as F
from transformers import AutoModel

from benchmarks.harness import DATA, IMAGE_SETS
from recipes.shift_sets import skewed_rows

SIDE = 32
SET_ROWS = 1200
STEPS = 500
NETWORKS = ("pooled", "dense", "deep")


def blur(x, sigma):
    taps = torch.exp(-(torch.arange(-6.0, 7.0) ** 2) / (2 * sigma**2))
    taps = (taps / taps.sum()).expand(x.shape[1], 1, 1, -1)
    x = F.conv2d(F.pad(x, [6] * 4, "replicate"), taps, groups=x.shape[1])
    return F.conv2d(x, taps.transpose(2, 3), groups=x.shape[1])


def rotate(x, degrees):
    angle = np.radians(degrees) * (2 * torch.randint(2, (len(x),)) - 1)
    cos, sin = angle.cos(), angle.sin()
    matrices = torch.stack([cos, -sin, 0 * cos, sin, cos, 0 * cos], 1).view(-1, 2, 3)
    return F.grid_sample(x, F.affine_grid(matrices, x.shape, False), align_corners=False)


def occlude(x, side):
    offset = torch.arange(SIDE) - torch.randint(SIDE - side + 1, (2, len(x), 1))
    rows, columns = (offset >= 0) & (offset < side)
    return torch.where(rows[:, None, :, None] & columns[:, None, None, :], 0.5, x)


CORRUPTIONS = {
    "noise": (lambda x, s: x + s * torch.randn_like(x), (0.03, 0.08, 0.2)),
    "blur": (blur, (0.6, 1.1, 2.0)),
    "contrast": (lambda x, s: x.mean((1, 2, 3), keepdim=True).lerp(x, s), (0.7, 0.45, 0.25)),
    "bright": (lambda x, s: x + s, (0.08, 0.2, 0.4)),
    "rotate": (rotate, (8, 18, 35)),
    "pixelate": (lambda x, s: F.interpolate(F.interpolate(x, s, mode="area"), SIDE), (20, 12, 7)),
    "occlude": (occlude, (7, 12, 18)),
    "speckle": (lambda x, s: x.where(torch.rand_like(x) > s, torch.rand_like(x)), (0.03, 0.15)),
    "shift": (lambda x, s: x.roll((s, s), (2, 3)), (2, 5)),
}
STYLES = {
    "photo": lambda x: x,
    "cartoon": lambda x: (6 * blur(x, 0.6)).round() / 6,
    "negative": lambda x: 1 - x,
    "sketch": lambda x: 1 - 6 * (x - blur(x, 1.5)).abs().mean(1, keepdim=True).expand_as(x),
}


def network(kind, channels, n_classes):
    def block(a, b, pool=2):
        normalise = nn.Identity() if kind == "dense" else nn.BatchNorm2d(b)
        return [nn.Conv2d(a, b, 3, padding=1), nn.MaxPool2d(pool), normalise, nn.ReLU()]

    layers = [*block(channels, 16), *block(16, 32), *block(32, 64)]
    if kind == "deep":
        layers += [*block(64, 64, 1), *block(64, 128), nn.Flatten(), nn.Linear(512, n_classes)]
    elif kind == "pooled":
        layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, n_classes)]
    else:
        layers += [nn.Flatten(), nn.Linear(1024, 96), nn.ReLU(), nn.Linear(96, n_classes)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


def cnn_sets(source, kind, rng):
    """Train on 60% of the images; the rest give the reference and the test sets."""
    images, labels = read_images(source)
    order = rng.permutation(len(labels))
    x, y = images[order], torch.as_tensor(labels[order])
    train, reference, test = np.split(np.arange(len(y)), [len(y) * 6 // 10, len(y) * 3 // 4])
    model = network(kind, x.shape[1], int(y.max()) + 1)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=STEPS)

    @torch.autocast("cpu")
    def logits_of(batch):
        return model(4 * batch - 2).float()

    for _ in range(STEPS):
        batch = rng.choice(train, 64)
        seen = (
            x[batch].roll(rng.integers(-2, 3, 2).tolist(), (2, 3)) if kind == "deep" else x[batch]
        )
        optimizer.zero_grad()
        F.cross_entropy(logits_of(seen), y[batch]).backward()
        optimizer.step()
        schedule.step()
    model.eval()

    @torch.no_grad()
    def run(rows, corrupt=lambda x, s: x, strength=None):
        batches = corrupt(x[rows], strength).clamp(0, 1).split(100)
        return torch.cat([logits_of(b) for b in batches]).numpy(), y[rows].numpy()

    def some_rows():
        return rng.permutation(test)[:SET_ROWS]

    sets = {"reference": run(reference), "clean": run(some_rows())}
    for name, (corrupt, strengths) in CORRUPTIONS.items():
        for level, strength in enumerate(strengths, 1):
            sets[f"{name}{level}"] = run(some_rows(), corrupt, strength)
    return with_skews(sets, ["clean", "noise2", "blur2", "contrast2"], rng)


def probe_sets(name, view, rng):
    """A probe on frozen features, which then meet noise or are mixed with another domain's."""
    stored = np.load(DATA / "features" / f"{name}.npz")
    other = np.load(DATA / "features" / f"{IMAGE_SETS[IMAGE_SETS.index(name) - 1]}.npz")
    x, foreign, y = stored[view].astype(np.float32), other[view], stored["labels"]
    order = rng.permutation(len(y))
    train, reference, test = np.split(order, [len(y) * 3 // 10, len(y) // 2])
    centre, scale = x.mean(0), x.std(0).mean()
    probe = LogisticRegression(C=0.02).fit((x[train] - centre) / scale, y[train])
    known = np.isin(y, probe.classes_)
    reference, test = reference[known[reference]], test[known[test]]

    def run(rows, features):
        logits = probe.decision_function((features[rows] - centre) / scale)
        return logits, np.searchsorted(probe.classes_, y[rows])

    sets = {"reference": run(reference, x), "clean": run(test, x)}
    for level, share in enumerate((0.3, 0.55, 0.75), 1):
        noise = centre + 3 * scale * rng.standard_normal(x.shape)
        sets[f"noise{level}"] = run(test, (1 - share) * x + share * noise)
        sets[f"domain{level}"] = run(test, (1 - share) * x + share * rng.choice(foreign, len(x)))
    return with_skews(sets, ["clean", "domain2"], rng)


def subgroup_sets(name, view, rng):
    """A probe that is trained on some kinds of each class, and then meets the other kinds."""
    stored = np.load(DATA / "features" / f"{name}.npz")
    x, y = normalize(stored[view].astype(np.float32)), stored["labels"]
    if y.max() >= 20:  # too few rows a class, so like classes are merged
        means = [x[y == k].mean(0) for k in range(y.max() + 1)]
        y = AgglomerativeClustering(10).fit_predict(means)[y]
    kinds = np.empty(len(y), int)
    for k in range(y.max() + 1):
        kinds[y == k] = KMeans(4, random_state=0).fit_predict(x[y == k])
    sets, seen = {}, rng.permutation(np.flatnonzero(kinds < 2))
    train, reference, test = np.split(seen, [len(seen) // 3, len(seen) * 7 // 10])
    logits = LogisticRegression(C=30, max_iter=500).fit(x[train], y[train]).decision_function(x)
    unseen = np.flatnonzero(kinds >= 2)
    for key, rows in {
        "reference": reference,
        "clean": test,
        "some": np.concatenate([test, np.flatnonzero(kinds == 2)]),
        "most": np.concatenate([test, unseen]),
        "all": unseen,
    }.items():
        sets[key] = logits[rows], y[rows]
    return with_skews(sets, ["some", "all"], rng, ratios=(10,))


def few_shot_sets(name, shots, rng):
    """Zero-shot logits, or a probe on a few examples. Only the class mix changes."""
    stored = np.load(DATA / "features" / f"{name}.npz")
    x, text = (normalize(stored[key].astype(np.float32)) for key in ("siglip", "text"))
    y, order = stored["labels"], rng.permutation(len(x))
    train = np.array([row for k in range(len(text)) for row in order[y[order] == k][:shots]], int)
    logits = 100 * x @ text.T
    if shots:
        logits = 5 * LogisticRegression(C=30, max_iter=500).fit(
            x[train], y[train]
        ).decision_function(x)
    rest = order[~np.isin(order, train)]
    reference, test = np.split(rest, [len(rest) // 3])
    sets = {"reference": (logits[reference], y[reference]), "clean": (logits[test], y[test])}
    return with_skews(sets, ["clean"], rng)


@cache
def styled_features(name, n_classes, checkpoint):
    images, labels = read_images(DATA / "images" / name)
    images, labels = images[labels < n_classes], labels[labels < n_classes]
    encoder = AutoModel.from_pretrained(checkpoint)

    @torch.no_grad()
    @torch.autocast("cpu")
    def encode(x):
        batches = F.interpolate(4 * x - 2, 70, mode="bicubic").split(100)
        return torch.cat([encoder(b).pooler_output.flatten(1) for b in batches]).float().numpy()

    return {style: encode(draw(images).clamp(0, 1)) for style, draw in STYLES.items()}, labels


def style_sets(name, n_classes, checkpoint, source, rng):
    """A probe on a pretrained encoder, trained in one style and tested in the others."""
    features, labels = styled_features(name, n_classes, checkpoint)
    x = features[source]
    train, reference, test = np.split(rng.permutation(len(x)), [len(x) // 3, len(x) * 6 // 10])
    probe = LogisticRegression(C=0.01, max_iter=500).fit(x[train], labels[train])
    sets = {"reference": (probe.decision_function(x[reference]), labels[reference])}
    for style, styled in features.items():
        logits = probe.decision_function(styled[test])
        sets["clean" if style == source else style] = logits, labels[test]
    return with_skews(sets, [style for style in STYLES if style != source], rng, ratios=(10,))


def prediction_sets(name, rng):
    probabilities = np.load(DATA / "predictions" / f"{name}_probabilities.npy")
    logits = np.log(np.maximum(probabilities, probabilities[probabilities > 0].min() / 2))
    labels = np.load(DATA / "predictions" / f"{name}_labels.npy").astype(int)
    reference, test, _ = np.split(rng.permutation(len(labels)), [1000, 4000])
    sets = {"reference": (logits[reference], labels[reference])}
    return with_skews(sets | {"clean": (logits[test], labels[test])}, ["clean"], rng)


def gaussian_sets(n_classes, margin, rng):
    """Textbook logits: a margin for the true class, plus noise. Shifts add offsets and noise."""

    def draw(signal=1.0, offset=0.0, noise=1.0):
        labels = rng.integers(n_classes, size=SET_ROWS)
        logits = signal * margin * np.eye(n_classes)[labels]
        logits += offset * margin * rng.standard_normal(n_classes)
        return logits + noise * rng.standard_normal(logits.shape), labels

    sets = {"reference": draw(), "clean": draw()}
    for level, strength in enumerate((0.3, 0.7), 1):
        sets[f"offset{level}"] = draw(offset=strength)
        sets[f"faded{level}"] = draw(signal=1 - strength, offset=strength / 3)
        sets[f"weak{level}"] = draw(signal=1 - strength)
        sets[f"noisy{level}"] = draw(noise=1 + 2 * strength)
        sets[f"shrunk{level}"] = draw(signal=1 - strength, noise=1 - strength)
    return with_skews(sets, ["clean"], rng)


def with_skews(sets, names, rng, ratios=(10, 100)):
    for ratio in ratios:
        for name in names:
            rows = skewed_rows(sets[name][1], ratio, rng)
            sets[f"skew{ratio}_{name}"] = tuple(array[rows] for array in sets[name])
    return sets


@cache
def read_images(folder):
    """A folder of images with a folder per class, or scikit-learn's digits for None."""
    if folder is None:
        digits = load_digits()
        small = torch.as_tensor(digits.images[:, None] / 16, dtype=torch.float32)
        return F.interpolate(small, SIDE, mode="bilinear"), digits.target
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".jpg", ".png"))
    pixels = np.stack([Image.open(p).convert("RGB").resize((SIDE, SIDE)) for p in paths])
    labels = np.unique([p.parent.name for p in paths], return_inverse=True)[1]
    return torch.as_tensor(pixels).permute(0, 3, 1, 2) / 255, labels


def recipes(folders):
    """Each file's name, and the function that makes its sets from a random generator."""
    for n_classes, margin in (
        (2, 3),
        (2, 12),
        (5, 2),
        (10, 4),
        (10, 12),
        (20, 3),
        (50, 4),
        (100, 5),
    ):
        yield f"gaussian_{n_classes}x{margin}", partial(gaussian_sets, n_classes, margin)
    for name in ("cifar10", "20news", "imdb"):
        yield f"mixes_{name}", partial(prediction_sets, name)
    for name in IMAGE_SETS:
        yield f"probes_{name}", partial(probe_sets, name, "dinov2")
        for view in ("siglip", "dinov2"):
            yield f"subgroups_{name}-{view}", partial(subgroup_sets, name, view)
        for shots in (0, 1, 4):
            yield f"fewshot_{name}-{shots}", partial(few_shot_sets, name, shots)
    sources = {folder.name: folder for folder in folders} | {"digits": None}
    sources |= {"steel": DATA / "images" / "neu_steel", "blood": DATA / "images" / "blood_cells"}
    for kind in NETWORKS:
        for name, source in sources.items():
            yield f"{name}_{kind}", partial(cnn_sets, source, kind)
    for name, n_classes, checkpoint in (
        ("eurosat", 10, "microsoft/resnet-18"),
        ("grocery", 20, "microsoft/resnet-50"),
        ("cifar100", 25, "facebook/dinov2-small"),
    ):
        for style in STYLES:
            yield f"styles_{name}-{style}", partial(style_sets, name, n_classes, checkpoint, style)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--images", type=Path, nargs="*", default=[])
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, make in recipes(arguments.images):
        if (path := arguments.out / f"{name}.npz").exists():
            continue
        seed = zlib.crc32(name.encode())
        torch.manual_seed(seed)
        sets = make(np.random.default_rng(seed))
        arrays = {f"{key}.logits": z.astype(np.float16) for key, (z, _) in sets.items()}
        arrays |= {f"{key}.labels": y.astype(np.int16) for key, (_, y) in sets.items()}
        np.savez_compressed(path, **arrays)
        accuracies = (f"{(z.argmax(1) == y).mean():.0%}" for z, y in sets.values())
        print(name, *accuracies, flush=True)


if __name__ == "__main__":
    main()
