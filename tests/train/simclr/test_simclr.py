import math
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import ResNetConfig, ResNetModel

from surefoot import progress
from surefoot.encode.encoder import Encoder
from surefoot.encode.torch_engine import normalise
from surefoot.errors import InputError
from surefoot.train.simclr import Schedule, SimclrTower, augment, pretraining, simclr_tower
from surefoot.train.simclr.loss import contrastive_loss
from surefoot.train.simclr.pretraining import pretrain

SHORT = Schedule(steps=4, batch=4, image_size=32)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Pretrain a tiny ResNet on six images and a damaged file."""
    monkeypatch.setenv("SUREFOOT_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic")
    ResNetModel(config).save_pretrained(tmp_path / "resnet")
    paths = [tmp_path / f"{index}.png" for index in range(7)]
    paths[0].write_text("not an image")
    for index, path in enumerate(paths[1:]):
        coarse = np.random.default_rng(index).integers(256, size=(3, 4, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize((50, 40)).save(path)

    def start(count=7, schedule=SHORT, **options):
        folder = str(tmp_path / "resnet")
        return pretrain(paths[:count], checkpoint=folder, schedule=schedule, **options)

    return start


def test_the_loss_matches_its_formula():
    projections = torch.randn(6, 5, generator=torch.Generator().manual_seed(0))
    v = (projections / projections.norm(dim=1, keepdim=True)).numpy()
    losses = [
        math.log(sum(math.exp(v[i] @ v[j] / 0.5) for j in range(6) if j != i))
        - v[i] @ v[(i + 3) % 6] / 0.5
        for i in range(6)
    ]
    assert contrastive_loss(projections, 0.5).item() == pytest.approx(np.mean(losses), rel=1e-5)


def test_crops_stay_inside_cover_the_range_of_areas_and_half_are_mirrored():
    torch.manual_seed(0)
    ramp = ((torch.arange(64) + 0.5) / 64).expand(64, 64)
    views = augment.zoom_and_flip(torch.stack([ramp, ramp.T, ramp]).expand(500, -1, -1, -1), 16)
    across, down = views[:, 0, 0].diff(), views[:, 1, :, 0].diff()
    assert torch.allclose(across, across[:, :1], atol=1e-5)  # a ramp that never met the border
    area = across[:, 0].abs() * down[:, 0] * 16**2
    assert 0.199 < area.min() < 0.22 and 0.9 < area.max() < 1.001
    assert (across[:, 0] < 0).float().mean() == pytest.approx(0.5, abs=0.07)


def test_colours_change_at_the_published_rates():
    torch.manual_seed(0)
    images = torch.tensor([0.45, 0.35, 0.3]).view(1, 3, 1, 1).repeat(2000, 1, 1, 1)
    colours = augment.jitter_colours(images).flatten(1)
    grey = colours.std(dim=1) < 1e-4
    unchanged = (colours - images.flatten(1)).abs().amax(1) < 1e-5
    assert grey.float().mean() == pytest.approx(0.2, abs=0.03)
    assert unchanged.float().mean() == pytest.approx(0.2 * 0.8, abs=0.03)
    brightness = colours @ augment.RGB_TO_YIQ[0] / (images[0].flatten() @ augment.RGB_TO_YIQ[0])
    assert 0.59 < brightness.min() < 0.62 and 1.38 < brightness.max() < 1.41


def test_training_lowers_the_loss_and_gives_loadable_weights(run, tmp_path, monkeypatch):
    losses = []

    def recorded(*arguments):
        losses.append(contrastive_loss(*arguments))
        return losses[-1]

    monkeypatch.setattr(pretraining, "contrastive_loss", recorded)
    weights = run(schedule=Schedule(steps=60, batch=6, image_size=32, learning_rate=3e-3))
    assert sum(losses[-10:]) < 0.9 * sum(losses[:10])
    model = ResNetModel.from_pretrained(tmp_path / "resnet")
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    assert not any(torch.equal(before[name], now) for name, now in model.state_dict().items())


def test_an_interrupted_run_resumes_to_the_same_weights(run, tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "SECONDS_BETWEEN_SAVES", 0)
    totals = []

    @contextmanager
    def one_step_only(description, total):
        def advance(steps):
            if description == "SimCLR steps":
                totals.append(total)
                raise KeyboardInterrupt

        yield advance

    for _ in range(2):
        with progress.listening(one_step_only), pytest.raises(KeyboardInterrupt):
            run(resume=tmp_path / "state")
    assert totals == [4, 3]
    np.testing.assert_equal(run(resume=tmp_path / "state"), run())


def test_a_finished_run_serves_the_same_images_under_any_names(run, tmp_path, monkeypatch):
    def weights(files):
        return simclr_tower(list(map(str, files)), SHORT, str(tmp_path / "resnet")).weights

    files = sorted(tmp_path.glob("*.png"))
    first = weights(files)
    assert len(list((tmp_path / "cache" / "training").iterdir())) == 1
    assert any((first[name] != array).any() for name, array in weights(files[:4]).items())
    monkeypatch.delattr(pretraining, "pretrain")
    renamed = [file.rename(file.with_stem(f"new{file.stem}")) for file in reversed(files)]
    np.testing.assert_equal(weights(renamed + renamed), first)


@pytest.mark.parametrize(("side", "trained_at"), [(40, 64), (64, 128)])
def test_the_further_view_of_images_in_memory(run, tmp_path, side, trained_at):
    images = list(np.random.default_rng(0).integers(256, size=(3, 24, side, 3), dtype=np.uint8))
    tower = simclr_tower(images, Schedule(steps=1), str(tmp_path / "resnet"), kind=SimclrTower)
    assert tower.preprocessing().size == (trained_at, trained_at)
    (found,) = Encoder([tower], precision="fp32").features(images[:1])["simclr"]

    model = ResNetModel.from_pretrained(tmp_path / "resnet")
    model.load_state_dict({name: torch.tensor(array) for name, array in tower.weights.items()})
    pixels = torch.tensor(tower.preprocessing().pixels(Image.fromarray(images[0])))
    output = model(normalise(pixels[None], tower.preprocessing()), output_hidden_states=True)
    maps = output.hidden_states[-2][0].flatten(1).detach().numpy()
    np.testing.assert_allclose(found, [*maps.mean(1), *maps.max(1)], rtol=2e-3, atol=1e-4)


def test_a_state_from_other_images_is_refused(run, tmp_path):
    run(resume=tmp_path / "state")
    with pytest.raises(InputError, match="digest of the images"):
        run(5, resume=tmp_path / "state")


def test_bad_input_is_named(run):
    with pytest.raises(InputError, match="two readable images, and found 1"):
        run(2)
    with pytest.raises(InputError, match="steps must be at least 1"):
        Schedule(steps=0)
