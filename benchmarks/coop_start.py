"""Why CoOp loses EuroSAT's new classes: python -m benchmarks.coop_start

It varies where the context starts, and sets our schedule beside the authors'.
"""

import math

import torch
from torch.nn import functional

from benchmarks import dac
from benchmarks.harness import print_table
from benchmarks.ready_features import ReadySet
from surefoot._utils.rows import unit
from surefoot.encode.checkpoint import DEFAULT_CHECKPOINT, Checkpoint
from surefoot.encode.text import TextSide
from surefoot.train.prompts.encoders import load_text_encoder
from surefoot.train.prompts.loop import WARM_UP
from surefoot.train.prompts.text_tuners import CONTEXT_TOKENS, TEXT_SCHEDULE
from surefoot.train.prompts.tuner import RANDOM_SPREAD
from surefoot.train.warm_cosine import warm_cosine

BASE = 5
AUTHORS_STEPS, AUTHORS_BATCH = 400, 32  # 200 epochs of 80 examples


def ours(context, word_spread):
    steps = TEXT_SCHEDULE.steps
    optimizer = torch.optim.Adam([context], TEXT_SCHEDULE.rate * word_spread)
    return optimizer, [warm_cosine(step, steps, warm_up=WARM_UP) for step in range(steps)], None


def authors(context, _):
    cosine = [(1 + math.cos(math.pi * step / AUTHORS_STEPS)) / 2 for step in range(AUTHORS_STEPS)]
    optimizer = torch.optim.SGD([context], 0.002, momentum=0.9, weight_decay=5e-4)
    return optimizer, [0.005, 0.005, *cosine[2:]], AUTHORS_BATCH  # the first epoch is at 1e-5


def rows(data):
    task = data.task(16, 0)
    images = torch.tensor(unit(task.examples["embedding"][task.labels < BASE]))
    labels = torch.tensor(task.labels[task.labels < BASE])
    text = TextSide(Checkpoint.resolve(DEFAULT_CHECKPOINT), data.template)
    encoder = load_text_encoder(text, exact=False)
    words = encoder.words.weight

    def graded(context):
        tuned = encoder(task.classes, context.detach())[0].numpy()
        new = task.pool["embedding"][data.truth >= BASE]
        return dac.cells(dac.grade(data, task, BASE, tuned, new))

    for start, spread, schedule in (
        ("Random, as published", RANDOM_SPREAD, ours),
        ("Random, as published", RANDOM_SPREAD, authors),
        ("Random, as large as words", words.std().item(), ours),
        ("The template's words", None, ours),
    ):
        torch.manual_seed(0)
        noise = torch.randn(1, CONTEXT_TOKENS, words.shape[1])
        context = (spread * noise if spread else encoder.opening()[None]).requires_grad_()
        yield [start, "untrained", *graded(context)]
        optimizer, shares, batch = schedule(context, words.std().item())
        for share in shares:
            optimizer.param_groups[0]["lr"] = share * optimizer.defaults["lr"]
            drawn = torch.randperm(len(labels))[:batch]
            logits = task.logit_scale * images[drawn] @ encoder(task.classes[:BASE], context)[0].T
            optimizer.zero_grad()
            functional.cross_entropy(logits, labels[drawn]).backward()
            optimizer.step()
        yield [start, schedule.__name__, *graded(context)]


if __name__ == "__main__":
    print_table(["Start", "Schedule", *dac.COLUMNS, "DAC's γ", "Best γ"], rows(ReadySet("eurosat")))
