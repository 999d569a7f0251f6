"""Checkpoints with random weights, and pictures that even they can tell apart."""

import io
import string

import numpy as np

COLOURS = {"blue": (40, 40, 210), "green": (40, 210, 40), "red": (210, 40, 40)}
LAYERS = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
TEXT = {**LAYERS, "num_hidden_layers": 3, "max_position_embeddings": 64}
VISION = {**LAYERS, "num_hidden_layers": 4, "image_size": 32, "patch_size": 4}


def write_siglip(folder):
    import sentencepiece
    import transformers

    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([string.ascii_lowercase + string.digits + " .,", "a photo of a"]),
        model_writer=pieces,
        model_type="char",
        minloglevel=2,
    )
    (folder / "spiece.model").write_bytes(pieces.getvalue())
    tokenizer = transformers.SiglipTokenizer(str(folder / "spiece.model"))
    ids = {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.SiglipConfig(text_config=TEXT | ids, vision_config=VISION)
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    return _save(folder, transformers.SiglipModel, config, tokenizer, processor)


def write_clip(folder):
    import transformers

    letters = string.ascii_lowercase + string.digits + string.punctuation
    words = [*letters, *(f"{c}</w>" for c in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer(vocab={w: i for i, w in enumerate(words)}, merges=[])
    ids = {"vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    config = transformers.CLIPConfig(
        text_config=TEXT | ids, vision_config=VISION, projection_dim=24
    )
    processor = transformers.CLIPImageProcessorPil(
        size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32}
    )
    return _save(folder, transformers.CLIPModel, config, tokenizer, processor)


def write_dino(folder):
    import transformers

    config = transformers.Dinov2Config(
        hidden_size=32, num_attention_heads=2, num_hidden_layers=4, image_size=112, patch_size=28
    )
    return _save(folder, transformers.Dinov2Model, config)


def _save(folder, model_class, config, *companions):
    import torch

    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = model_class(config)
        # Fresh biases are 0 and gains 1, which would hide a mistake in handling them.
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
        if hasattr(model, "logit_scale"):
            model.logit_scale.fill_(3.0)
    for member in (model, *companions):
        member.save_pretrained(folder)
    return folder


def write_colours(root):
    from PIL import Image

    rng = np.random.default_rng(0)
    for split, count in (("train", 4), ("test", 10)):
        for name, colour in COLOURS.items():
            (root / split / name).mkdir(parents=True)
            for index in range(count):
                pixels = (colour + rng.normal(0, 25, (40, 48, 3))).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels).save(root / split / name / f"{index}.png")
    return root
