"""Write format-1.tar.xz: what users stored with the first release, and what it made of that.

It runs under that release's code, commit 404cfd1, and never under today's:

    git worktree add ../release 404cfd1
    python tests/released/write_files.py ../release /srv/project

The second folder is made and removed. Stored files name it, so the tests meet a moved project.
The archive is never written again: a later format gets its own, beside it.
"""

import json
import os
import shutil
import sys
import tarfile
import time
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

import numpy as np

ARCHIVE = Path(__file__).resolve().with_name("format-1.tar.xz")
TRAIN, TEST = "colours/train", "colours/test"
SCRATCH = ("cache", "clip", "out.npy", "resumed.json")
RESUMED = ["train", "colours", "-o", "interrupted", "--model", "microsoft/resnet-18"]
RESUMED += ["--image-size", "32", "--epochs", "4", "--batch-size", "3", "--json"]


def command(*words):
    from surefoot.cli.app import main

    try:
        main([str(word) for word in words])
    except SystemExit as stop:
        assert not stop.code, words


def write_checkpoints():
    """Tiny checkpoints, in a hub cache under the names of the real ones, and CLIP in a folder."""
    import tiny_models
    import transformers

    def write_resnet(folder):
        sizes = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
        config = transformers.ResNetConfig(layer_type="basic", **sizes)
        processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})
        tiny_models._save(folder, transformers.ResNetModel, config, processor)

    writers = {
        "google--siglip-base-patch16-224": tiny_models.write_siglip,
        "facebook--dinov2-small": tiny_models.write_dino,
        "microsoft--resnet-18": write_resnet,
    }
    for index, (name, write) in enumerate(writers.items(), 1):
        home, commit = Path("hub", f"models--{name}"), str(index) * 40
        (home / "refs").mkdir(parents=True)
        (home / "refs/main").write_text(commit)
        (home / "snapshots" / commit).mkdir(parents=True)
        write(home / "snapshots" / commit)
    Path("clip").mkdir()
    tiny_models.write_clip(Path("clip"))


def write_fitted_models():
    from surefoot import Classifier
    from surefoot.classifier import shortcut
    from surefoot.classifier.tuning import TUNERS
    from surefoot.methods import METHODS

    def save(name, examples=TRAIN, classes=None, unlabelled=TEST, **options):
        classifier = Classifier(**{"precision": "fp32"} | options)
        classifier.fit(examples, classes=classes, unlabelled=unlabelled).save(f"models/{name}")
        return classifier

    for method in METHODS:
        save(method, method=method)
    for method in TUNERS:
        save(method, method=method, tuner_steps=3)
    save("coop-clip-folder", method="coop", model="clip", classes="grey", tuner_steps=3, dac=False)
    save("svl-adapter-simclr", method="svl-adapter", ssl="simclr", simclr_steps=2)
    save("linear-probe-prior", method="linear-probe", prior={"blue": 0.2, "green": 0.3, "red": 0.5})
    save("auto-int8", precision="int8")
    save("auto-simclr", ssl="simclr", simclr_steps=2)
    save("auto-no-ssl-no-pool", ssl="none", unlabelled=None)
    save("auto-names", examples=None, classes="blue,green,red")
    save("auto-names-no-pool", examples=None, classes="blue,green,red", unlabelled=None)
    rows = [f"{p.as_posix()},{p.parent.name},{p.stem}" for p in sorted(Path(TRAIN).glob("*/*"))]
    Path("examples.csv").write_text("\n".join(["path,label,group", *rows]) + "\n")
    prior = {"blue": 0.3, "green": 0.3, "red": 0.3, "grey": 0.1}
    save("auto-groups-prior", "examples.csv", "grey", prior=prior, template="a {} picture.")
    save("auto-added").with_added_classes("grey").save("models/auto-added")
    with mock.patch.object(shortcut, "LEAST_EXAMPLES", 30):
        fast = save("auto-fast", TEST, unlabelled=TRAIN, fast=True)
    assert fast.model_.towers[0].kind == "shortened-vision-language"


def write_trained_models():
    import torch

    from surefoot.train.loop import Training

    run, train_epoch = Training.run, Training.train_epoch

    def run_and_coarsen(self, checkpoint):
        """Weights of three values keep the archive small."""
        run(self, checkpoint)
        for weight in (p.data for p in self.network.parameters() if p.numel() > 10_000):
            weight.copy_(torch.where(weight.abs() > 1.5 * weight.std(), weight.sign() / 16, 0))

    def stop_after_two(self, advance):
        if len(self.history) == 2:
            raise InterruptedError
        train_epoch(self, advance)

    quick = ["--epochs", 8, "--batch-size", 3, "--learning-rate", 0.003]
    with mock.patch.object(Training, "run", run_and_coarsen):
        command("train", "colours", "-o", "models/network", *quick)
    tuning = ["--model", "microsoft/resnet-18", "--image-size", 32, "--loss", "cosface"]
    command("train", "colours", "-o", "models/network-fine-tuned", *tuning, *quick)
    with mock.patch.object(Training, "train_epoch", stop_after_two), suppress(AssertionError):
        command(*RESUMED)
    shutil.copytree("interrupted", "paused")
    with Path("resumed.json").open("w") as out, mock.patch("sys.stdout", out):
        command(*RESUMED)
    shutil.rmtree("interrupted")
    Path("paused").rename("interrupted")
    return {"command": RESUMED, "history": json.loads(Path("resumed.json").read_text())["history"]}


def answers_of(folder):
    from surefoot import Classifier, InputError

    def answers(classifier):
        found = classifier.predict(TEST)
        return {
            "classes": list(classifier.classes_),
            "paths": found.paths,
            "probabilities": found.scores.probabilities.astype(float).round(6).tolist(),
            "estimated_accuracy": found.estimated_accuracy.bounds(),
            "has_novelty": found.novelty is not None,
        }

    loaded = Classifier.load(folder)
    try:
        wider = answers(loaded.with_added_classes("teal"))
    except InputError:
        wider = None
    return answers(loaded) | {"with_teal": wider}


def write_calibrators():
    from surefoot import calibrate

    rng = np.random.default_rng(0)
    logits = 4 * rng.normal(size=(440, 3))
    labels = (logits / 2 + rng.gumbel(size=logits.shape) + [0.5, 0, 0]).argmax(axis=1)
    near, names = rng.random(440), ["cat", "dog", "fox"]
    Path("calibrators").mkdir()
    known, new = Path("calibrators/known.npz"), Path("calibrators/new.npz")
    np.savez(known, logits=logits[40:], labels=labels[40:], near=near[40:], classes=names)
    np.savez(new, logits=logits[:40], near=near[:40], classes=names)
    fits = {name: (["--method", name], []) for name in calibrate.CALIBRATORS}
    fits["density-ratio-proximity"] = ["--method", "density-ratio"], ["--proximity-column", "near"]
    expected = {}
    for name, (method, options) in fits.items():
        saved = f"calibrators/{name}.safetensors"
        command("calibrate", new, "--reference", known, "--save", saved, *method, *options)
        command("calibrate", new, "--reference", saved, "-o", "out.npy", *options)
        expected[name] = {"options": options, "probabilities": np.load("out.npy").tolist()}
    return expected


def write_reviews():
    """One review as it stands before a refit, and one after, each with an audit under way."""
    from surefoot.report.review import Review

    shutil.copytree(TEST, "photos")
    Path("photos/broken.jpg").write_text("not an image")
    classify = ["classify", "photos", "--examples", "examples.csv", "--precision", "fp32"]
    expected = {}
    for name in ("answered", "refitted"):
        command(*classify, "--target-accuracy", 0.95, "-o", f"{name}.csv")
        with closing(Review(Path(f"{name}.csv"))) as review:
            answers = {}

            def answer(count, label=None, *, audit=False, review=review, answers=answers):
                for item in review.state(audit=audit)["queue"][:count]:
                    answers[item["name"]] = label or item["name"].split("/")[0]
                    review.answer(item["name"], answers[item["name"]])

            answer(3)
            answer(1, "=teal")
            skipped = review.state()["queue"][0]["name"]
            review.answer(skipped, None)
            if name == "refitted":
                review.start_refit()
                while (status := review.state()["refit"])["running"]:
                    time.sleep(0.1)
                assert not status.get("failed"), status
            answer(6, audit=True)
            state = review.state(audit=True)
            expected[name] = {
                "answers": answers,
                "skipped": [skipped],
                "classes": state["classes"],
                "audited": state["audited"],
                "audit_accuracy": state["accuracy"],
                "audit_queue": [item["name"] for item in state["queue"]],
            }
    command("predict", "models/linear-probe", "photos", "-o", "predicted.parquet")
    command("predict", "models/network", "photos", "-o", "by-network.jsonl")
    return expected


def main(release, project):
    sys.path[:0] = [str(release / "src"), str(release / "tests")]
    os.environ.update(
        HF_HUB_CACHE=str(project / "hub"), HF_HUB_OFFLINE="1", SUREFOOT_CACHE=str(project / "cache")
    )
    import tiny_models

    project.mkdir(parents=True)
    os.chdir(project)
    shutil.copytree(release / "docs", "manual", ignore=shutil.ignore_patterns("images"))
    tiny_models.write_colours(Path("colours"))
    write_checkpoints()
    write_fitted_models()
    expected = {"training": write_trained_models()}
    expected["models"] = {folder.name: answers_of(folder) for folder in Path("models").iterdir()}
    expected |= {"calibrators": write_calibrators(), "reviews": write_reviews()}
    Path("expected.json").write_text(json.dumps(expected, sort_keys=True))

    def anonymous(member):
        member.uid = member.gid = member.mtime = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for entry in sorted(set(Path().iterdir()) - set(map(Path, SCRATCH))):
            archive.add(entry, filter=anonymous)
    os.chdir(release)
    shutil.rmtree(project)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
