"""The peer: `transformers` in float32 with a scikit-learn probe, as a user would write it.

python benchmarks/usual_pipeline.py EXAMPLES.csv IMAGES BATCH
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import SiglipImageProcessorPil, SiglipVisionModel, logging

CHECKPOINT = "google/siglip-base-patch16-224"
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
    from sklearn.linear_model import LogisticRegression

    table, folder, batch = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    rows = list(csv.DictReader(table.read_text().splitlines()))
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    usual = Usual()
    examples = usual.embed([table.parent / row["path"] for row in rows], batch)
    probe = LogisticRegression(C=100, max_iter=1000).fit(examples, [row["label"] for row in rows])
    answers = probe.predict(usual.embed(paths, batch))
    print(np.mean(answers == np.array([path.parent.name for path in paths])))
