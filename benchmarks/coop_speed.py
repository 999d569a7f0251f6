"""One CoOp step on cached image features, against a plain `transformers` implementation.

python -m benchmarks.coop_speed
"""

import numpy as np
import torch
from torch.nn import functional

from benchmarks.harness import DATA, best_seconds, print_table
from surefoot.encode import pretrained
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from surefoot.encode.text import TextSide
from surefoot.encode.tokenizer import Tokenizer
from surefoot.train.prompts.encoders import load_text_encoder
from surefoot.train.prompts.text_tuners import CONTEXT_TOKENS, CoOp
from surefoot.train.prompts.tuner import Backbone, Batch

CLASSES, EXAMPLES = 5, 256


def plain_step(checkpoint, batch, *, autocast):
    """The frozen model, with the context written over the first word embeddings."""
    model = pretrained.load_model(checkpoint)
    prompts = ["x " * CONTEXT_TOKENS + name.replace("_", " ") for name in batch.names]
    ids = torch.tensor(list(map(Tokenizer(checkpoint).prompt, prompts)))
    words = model.text_model.embeddings.token_embedding
    context = torch.nn.Parameter(0.02 * torch.randn(CONTEXT_TOKENS, words.embedding_dim))
    words.register_forward_hook(
        lambda module, inputs, tokens: torch.cat(
            [context.expand(len(tokens), -1, -1), tokens[:, CONTEXT_TOKENS:]], dim=1
        )
    )
    optimizer = torch.optim.SGD([context], 0.002, momentum=0.9)

    def step():
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            text = functional.normalize(model.text_model(input_ids=ids).pooler_output.float())
        logits = model.logit_scale.exp() * batch.images @ text.T
        functional.cross_entropy(logits, batch.labels).backward()
        optimizer.step()

    return step


def surefoot_step(checkpoint, batch, *, exact):
    text = TextSide(checkpoint)
    tuner = CoOp(Backbone(load_text_encoder(text, exact=exact), None, text.logit_scale()))
    optimizer = torch.optim.Adam(tuner.parameters())

    def step():
        optimizer.zero_grad()
        tuner.backward(batch)
        optimizer.step()

    return step


def main():
    data = np.load(DATA / "features" / "eurosat.npz")
    rows = np.flatnonzero(data["labels"] < CLASSES)[:EXAMPLES]
    images = functional.normalize(torch.tensor(data["siglip"][rows]).float())
    labels = torch.tensor(data["labels"][rows]).long()
    batch = Batch(data["classes"][:CLASSES].tolist(), labels, images, None)
    checkpoint = Checkpoint.resolve(DEFAULT_CHECKPOINT)
    steps = {
        "transformers": plain_step(checkpoint, batch, autocast=False),
        "transformers under bfloat16 autocast": plain_step(checkpoint, batch, autocast=True),
        "Surefoot": surefoot_step(checkpoint, batch, exact=False),
        "Surefoot, --precision fp32": surefoot_step(checkpoint, batch, exact=True),
    }
    seconds = {name: best_seconds(step, repeats=4, budget=4) for name, step in steps.items()}
    print(f"{CLASSES} classes, {torch.get_num_threads()} threads")
    print_table(
        ["Implementation", "Seconds a step", "Speed"],
        [[name, f"{s:.2f}", f"{seconds['transformers'] / s:.1f}×"] for name, s in seconds.items()],
    )


if __name__ == "__main__":
    main()
