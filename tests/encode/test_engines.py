import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from surefoot import InputError
from surefoot._utils.rows import unit
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.shortened import ShortenedTower
from surefoot.encode.text import TextSide
from surefoot.encode.torch_engine import TorchEngine
from surefoot.encode.towers import ClipImageTower, DinoTower, LayeredDinoTower


@pytest.fixture(params=["tiny_siglip", "tiny_clip"])
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def paths(colours):
    return [str(path) for path in sorted(colours.glob("train/*/0.png"))]


def shortened(whole, coarse, last):
    return ShortenedTower(whole.checkpoint, settings={"coarse": coarse, "last": last})


def cosines(a, b):
    return (unit(a) * unit(b)).sum(axis=1)


def test_fp32_is_what_transformers_gives(folder, paths):
    model = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    inputs = transformers.AutoProcessor.from_pretrained(folder)(
        text=["a"], images=[Image.open(path) for path in paths], return_tensors="pt"
    )
    output = model(**inputs, output_hidden_states=True)
    views = Encoder([ClipImageTower(Checkpoint.resolve(folder))], precision="fp32").features(paths)
    assert np.allclose(unit(views["embedding"]), output.image_embeds, atol=2e-3)
    for view, depth in {"early": 1, "middle": 2, "late": 3}.items():
        expected = output.vision_model_output.hidden_states[depth].mean(1)
        assert cosines(views[view], expected).min() > 0.9999


@pytest.mark.parametrize("coarse_to", [None, "middle", "embedding"])
@pytest.mark.parametrize("name", ["tiny_siglip", "tiny_clip", "tiny_dino"])
def test_the_engines_agree_on_every_view(request, name, coarse_to, paths):
    checkpoint = Checkpoint.resolve(request.getfixturevalue(name))
    if name == "tiny_dino":
        kind, side = (LayeredDinoTower, 84) if coarse_to == "middle" else (DinoTower, 168)
        tower = kind(checkpoint, settings=coarse_to and {"image_size": side})
    else:
        tower = ClipImageTower(checkpoint)
        tower = shortened(tower, True, coarse_to) if coarse_to else tower
    pixels = np.stack([tower.preprocessing().pixels(Image.open(path)) for path in paths])
    devices = ["cpu"] + ["cuda"] * torch.cuda.is_available()
    for device in devices:
        expected = TorchEngine(tower, device, half=device == "cuda").run(pixels)
        assert set(expected) == set(tower.views)
        for precision, least in {"fp32": 0.9999, "mixed": 0.997, "int8": 0.995}.items():
            views = Encoder([tower], precision=precision).features(paths)
            assert all(cosines(views[v], expected[v]).min() > least for v in tower.views)


def test_stopping_early_changes_no_view_and_shares_the_cache(folder, paths, empty_cache):
    whole = Encoder([ClipImageTower(Checkpoint.resolve(folder))])
    short, coarse = (
        Encoder([shortened(whole.towers[0], coarse, "middle")]) for coarse in (False, True)
    )
    expected = whole.features(paths)
    assert (short.cached(paths), coarse.cached(paths)) == (paths, [])
    (empty_cache / "features.sqlite").unlink()
    views = Encoder(short.towers).features(paths)
    assert list(views) == ["early", "middle"]
    assert all(np.allclose(views[view], expected[view], atol=1e-3) for view in views)


def test_a_coarse_tower_keeps_the_positions_at_the_edges(folder):
    whole = ClipImageTower(Checkpoint.resolve(folder))
    coarse = shortened(whole, True, "embedding")
    assert coarse.preprocessing().pixels(Image.new("RGB", (90, 50))).shape == (24, 24, 3)
    full, kept = (
        tower.model().vision_model.embeddings(torch.zeros(1, 3, side, side))[0]
        for tower, side in ((whole, 32), (coarse, 24))
    )
    lines = [0, 1, 3, 4, 6, 7]
    assert torch.allclose(kept[-36:], full[-64:].view(8, 8, -1)[lines][:, lines].flatten(0, 1))
    assert torch.allclose(kept[:-36], full[:-64])


def test_text_is_lower_case_and_independent_of_its_batch(folder, empty_cache):
    names = ["Red_Fox", "a much longer name than that"]
    embeddings = TextSide(Checkpoint.resolve(folder), "A {}.").embed(names)
    model = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    padding = {"padding": "max_length", "max_length": 64} if "siglip" in folder.name else {}
    ids = transformers.AutoTokenizer.from_pretrained(folder)(["a red fox."], **padding)["input_ids"]
    expected = model.get_text_features(input_ids=torch.tensor(ids)).pooler_output
    assert np.allclose(embeddings[:1], unit(expected), atol=1e-5)


def test_bad_prompts_are_named(folder):
    checkpoint = Checkpoint.resolve(folder)
    with pytest.raises(InputError, match="'a photo' has no"):
        TextSide(checkpoint, "a photo")
    with pytest.raises(InputError, match=r"word word.*reads at most 64"):
        TextSide(checkpoint).embed(["word " * 40])


def test_other_checkpoints_are_refused(tiny_dino, tmp_path):
    with pytest.raises(InputError, match=r"dinov2 model\. Give a siglip or clip"):
        ClipImageTower(Checkpoint.resolve(tiny_dino)).preprocessing()
    with pytest.raises(InputError, match="not a checkpoint folder"):
        Checkpoint.resolve(tmp_path / "nowhere")


def test_int8_holds_on_a_cpu_without_int8_instructions(tiny_siglip, paths, empty_cache, tmp_path):
    program = (
        "import sys, numpy; from surefoot.encode.encoder import Encoder;"
        "from surefoot.encode.towers import Checkpoint, ClipImageTower;"
        "encoder = Encoder([ClipImageTower(Checkpoint.resolve(sys.argv[1]))], precision='int8');"
        "numpy.savez(sys.argv[2], **encoder.features(sys.argv[3:]))"
    )
    limits = {"OV_CPU_MAX_ISA": "AVX2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
    command = [sys.executable, "-c", program, tiny_siglip, tmp_path / "views.npz", *paths]
    subprocess.run(command, env=os.environ | limits, check=True, timeout=120)
    exact = Encoder([ClipImageTower(Checkpoint.resolve(tiny_siglip))], precision="fp32").features(
        paths
    )
    for view, rows in np.load(tmp_path / "views.npz").items():
        assert cosines(rows, exact[view]).min() > 0.995
