"""The prompted towers against the `transformers` modules that they shorten."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from surefoot.encode import pretrained
from surefoot.encode.runtime import Runtime
from surefoot.encode.text import TextSide
from surefoot.encode.tokenizer import Tokenizer
from surefoot.encode.torch_engine import TorchEngine, normalise
from surefoot.errors import InputError
from surefoot.train.prompts.encoders import ImageEncoder, TextEncoder, load_text_encoder
from surefoot.train.prompts.tower import PromptedTower

NAMES = ["Red", "sea_or_lake"]


def overwrite_inputs(layers, prompts, start):
    for layer, prompt in zip(layers[1:], prompts, strict=False):

        def overwrite(module, inputs, prompt=prompt):
            tokens = inputs[0].clone()
            tokens[:, start : start + len(prompt)] = prompt
            return tokens, *inputs[1:]

        layer.register_forward_pre_hook(overwrite)


@pytest.mark.parametrize("template", ["a photo of a {}.", "A {} next to a {}, blurred"])
def test_the_template_as_context_gives_the_frozen_embeddings(checkpoint, template):
    text = TextSide(checkpoint, template)
    encoder = load_text_encoder(text, exact=True)
    found = encoder(NAMES, encoder.opening()[None])[0]
    np.testing.assert_allclose(found, text.embed(NAMES), atol=1e-5)


def test_bfloat16_stays_close(checkpoint):
    text = TextSide(checkpoint)
    model, tokenizer = pretrained.load_model(checkpoint), Tokenizer(checkpoint)
    encoder = TextEncoder(model, tokenizer, text.template, torch.bfloat16)
    found = encoder(NAMES, encoder.opening()[None])[0]
    np.testing.assert_allclose(found, text.embed(NAMES), atol=0.02)


def test_a_name_can_stand_inside_the_context(checkpoint):
    encoder = load_text_encoder(TextSide(checkpoint, "a b {}"), exact=True)
    contexts = encoder.opening().expand(3, -1, -1)
    size = contexts.shape[1]
    found = encoder(NAMES, contexts, name_at=[0, size // 2, size])
    for rows, template in zip(found, ["{} a b", "a {} b", "a b {}"], strict=True):
        np.testing.assert_allclose(rows, TextSide(checkpoint, template).embed(NAMES), atol=1e-5)


def test_deep_text_prompts_overwrite_the_context(checkpoint):
    text, deep = TextSide(checkpoint), torch.randn(2, 3, 32)
    encoder, model = load_text_encoder(text, exact=True), pretrained.load_model(checkpoint)
    is_clip = model.config.model_type == "clip"
    overwrite_inputs(model.text_model.encoder.layers, deep, start=int(is_clip))
    tokenizer = Tokenizer(checkpoint)
    rows = [torch.tensor(tokenizer.prompt(text.prompt(name))) for name in NAMES]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=tokenizer.padding)
    expected = functional.normalize(model.get_text_features(input_ids=ids).pooler_output)
    found = encoder(NAMES, encoder.opening()[None], deep=deep)[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_name_too_long_for_the_context_is_named(checkpoint):
    encoder = load_text_encoder(TextSide(checkpoint), exact=True)
    with pytest.raises(InputError, match=r"16 tuned tokens, the prompt for 'xxx.*at most 64"):
        encoder(["x" * 50], torch.zeros(1, 16, 32))


def test_every_engine_runs_visual_prompts_as_transformers_would(checkpoint):
    prompts = torch.randn(3, 2, 32)
    tower = PromptedTower(checkpoint, weights={"visual": prompts.numpy()})
    images = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), np.uint8)
    pixels = normalise(torch.from_numpy(images), tower.preprocessing())
    model = pretrained.load_model(checkpoint)
    trained = ImageEncoder(model, torch.float32)(pixels, prompts)

    vision = model.vision_model
    length = vision.embeddings(pixels).shape[1]
    vision.embeddings.register_forward_hook(
        lambda module, inputs, patches: torch.cat([patches, prompts[0].expand(2, -1, -1)], dim=1)
    )
    overwrite_inputs(vision.encoder.layers, prompts[1:], start=length)
    if model.config.model_type == "siglip":
        vision.head.register_forward_pre_hook(lambda module, inputs: inputs[0][:, :length])
    expected = model.get_image_features(pixel_values=pixels).pooler_output

    np.testing.assert_allclose(trained, expected, atol=1e-4)
    for engine in TorchEngine(tower, "cpu", half=False), Runtime("cpu", "fp32").engine(tower, 1):
        np.testing.assert_allclose(engine.run(images)["embedding"], expected, atol=1e-3)
