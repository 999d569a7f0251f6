"""The peer: `transformers` in float32, as a user would write it.

python -m benchmarks.usual_pipeline EXAMPLES.csv IMAGES COUNT

It encodes COUNT random images, and prints how long the others would take. A probe on the
features would add to its time.
"""

import csv
import json
import random
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipVisionModel, logging

CHECKPOINT = "google/siglip-base-patch16-224"
BATCH = 8  # its best, from encoding.py
logging.set_verbosity_error()  # it would list every text weight as unused


class Usual:
    def __init__(self):
        self.model = SiglipVisionModel.from_pretrained(CHECKPOINT).eval()
        self.processor = SiglipImageProcessorPil.from_pretrained(CHECKPOINT)

    def pixels(self, paths):
        images = [Image.open(path).convert("RGB") for path in paths]
        return self.processor(images=images, return_tensors="pt")["pixel_values"]

    @torch.inference_mode()
    def embed(self, paths, batch):
        batches = (paths[start : start + batch] for start in range(0, len(paths), batch))
        rows = torch.cat([self.model(self.pixels(some)).pooler_output for some in batches])
        return torch.nn.functional.normalize(rows).numpy()


if __name__ == "__main__":
    table, folder, count = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    paths = [table.parent / row["path"] for row in csv.DictReader(table.read_text().splitlines())]
    paths += sorted(path for path in folder.rglob("*") if path.is_file())
    usual, sample = Usual(), random.Random(0).sample(paths, min(count, len(paths)))
    usual.embed(sample[:BATCH], BATCH)
    began = time.perf_counter()
    usual.embed(sample[BATCH:], BATCH)
    seconds_each = (time.perf_counter() - began) / len(sample[BATCH:])
    print(json.dumps({"seconds_left": seconds_each * (len(paths) - len(sample))}))
