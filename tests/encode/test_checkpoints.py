"""Checkpoints as they are found in the wild, read without `transformers` or else with it."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from surefoot import InputError
from surefoot._utils.rows import unit
from surefoot.encode import pretrained
from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.encoder import Encoder
from surefoot.encode.layouts import LAYOUTS
from surefoot.encode.preprocessing import Preprocessing
from surefoot.encode.text import TextSide
from surefoot.encode.tokenizer import Tokenizer
from surefoot.encode.torch_engine import TorchEngine
from surefoot.encode.towers import ClipImageTower, DinoTower

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), np.uint8)


@pytest.fixture
def clip(tiny_clip, tmp_path):
    return shutil.copytree(tiny_clip, tmp_path / "clip")


def embeddings(folder):
    checkpoint = Checkpoint.resolve(folder)
    images = Encoder([ClipImageTower(checkpoint)], precision="fp32").features(list(PIXELS))
    return unit(np.vstack([images["embedding"], TextSide(checkpoint).embed(["red fox"])]))


@pytest.mark.parametrize("form", ["bin", "bfloat16", "float16", "shards"])
def test_weights_in_any_form_run_on_the_graph(clip, form):
    expected, file = embeddings(clip), clip / "model.safetensors"
    model, tensors = transformers.AutoModel.from_pretrained(clip), load_file(file)
    file.rename(clip / "unused")
    if form == "bin":
        torch.save(tensors, clip / "pytorch_model.bin")
    elif form == "shards":
        model.save_pretrained(clip, max_shard_size="100KB")
    else:
        save_file({name: x.to(getattr(torch, form)) for name, x in tensors.items()}, file)
    assert ClipImageTower(Checkpoint.resolve(clip)).has_graph
    assert np.allclose(embeddings(clip), expected, atol=0.02 if "16" in form else 1e-3)


@pytest.mark.parametrize("change", [{"use_swiglu_ffn": True}, {"hidden_act": "relu"}])
def test_an_unknown_layout_runs_on_pytorch(tiny_dino, tmp_path, change):
    config = transformers.AutoConfig.from_pretrained(tiny_dino, **change)
    transformers.Dinov2Model(config).save_pretrained(tmp_path)
    tower = DinoTower(Checkpoint.resolve(tmp_path), settings={"image_size": 32})
    assert not tower.has_graph
    found = Encoder([tower], precision="int8").features(list(PIXELS))["ssl"]
    assert np.allclose(found, TorchEngine(tower, "cpu", half=False).run(PIXELS)["ssl"], atol=5e-3)


@pytest.mark.parametrize("key", LAYOUTS)
def test_the_defaults_are_those_of_transformers(key):
    layout, config = LAYOUTS[key], transformers.AutoConfig.for_model(key[0])
    config = getattr(config, layout.section) if layout.section else config
    assert {name: getattr(config, name) for name in layout.defaults} == layout.defaults


@pytest.mark.parametrize("name", ["tiny_siglip", "tiny_clip"])
def test_tokens_and_preprocessing_are_those_of_transformers(request, name):
    checkpoint = Checkpoint.resolve(request.getfixturevalue(name))
    ours, theirs = (
        Tokenizer(checkpoint),
        transformers.AutoTokenizer.from_pretrained(checkpoint.name),
    )
    for text in ("A photo of a fox.", "grevy's zebra (juv.)", "a/b  <c>\t3.5-inch"):
        assert [*ours.start, *ours.words(text), ours.end] == theirs(text.lower())["input_ids"]
    assert ours.padding == theirs.pad_token_id
    assert ClipImageTower(checkpoint).preprocessing() == pretrained.load_preprocessing(checkpoint)


def test_an_old_clip_checkpoint_gives_the_same(clip):
    """Those have sizes as plain numbers, no rescaling factor, and the slow tokenizer's files."""
    expected, (file,) = embeddings(clip), clip.glob("*processor_config.json")
    new = json.loads(file.read_text())
    old = {key: new[key] for key in ("do_center_crop", "image_mean", "image_std", "resample")}
    old |= {"size": 32, "crop_size": 32}
    assert Preprocessing.from_processor(old) == Preprocessing.from_processor(new)
    file.write_text(json.dumps(old))
    transformers.AutoTokenizer.from_pretrained(clip).backend_tokenizer.model.save(str(clip))
    (clip / "tokenizer.json").unlink()
    assert np.allclose(embeddings(clip), expected, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    ["model.safetensors", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"],
)
def test_a_cut_or_missing_file_is_one_line(clip, name):
    (clip / name).write_bytes((clip / name).read_bytes()[:-40])
    with pytest.raises(InputError, match="Cannot load the checkpoint"):
        embeddings(clip)
    (clip / name).unlink()
    with pytest.raises(InputError, match=f"it has no {name}"):
        embeddings(clip)


def test_a_missing_weight_is_named(clip):
    tensors = load_file(clip / "model.safetensors")
    del tensors["vision_model.encoder.layers.1.mlp.fc1.weight"]
    save_file(tensors, clip / "model.safetensors")
    with pytest.raises(InputError, match=r"lacks weights such as .*fc1\.weight"):
        embeddings(clip)
