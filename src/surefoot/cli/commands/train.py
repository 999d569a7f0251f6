"""`surefoot train`: a calibrated network, from scratch or from a checkpoint."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from surefoot.cli.output import JsonOption, print_json, print_line, print_table
from surefoot.cli.summaries import print_list, print_skipped

if TYPE_CHECKING:
    from surefoot.train.results import TrainingSummary

PLOT = "training.png"


def train(
    dataset: Annotated[
        Path, typer.Argument(help="A folder with train/ and maybe test/, each a folder per class.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    model: Annotated[
        str, Option(help="small, resnet18, resnet34, vgg16, or a checkpoint to fine-tune.")
    ] = "small",
    loss: Annotated[
        str,
        Option(
            help="pid, pid-published (the paper's rule), cross-entropy, gradient-decay, "
            "label-smoothing, focal, cosface, center or dca."
        ),
    ] = "pid",
    beta: Annotated[float, Option(help="β for gradient-decay, or the first β for pid.")] = 1.0,
    optimizer: Annotated[
        str | None, Option(help="sgd, adam or adamw. Default: sgd, or adamw to fine-tune.")
    ] = None,
    learning_rate: Annotated[float | None, Option(help="Default: the optimiser's usual.")] = None,
    weight_decay: Annotated[float | None, Option(help="Default: the optimiser's usual.")] = None,
    epochs: Annotated[int | None, Option(help="Default: 30, or 10 to fine-tune.")] = None,
    batch_size: Annotated[
        int | None, Option(help="Default: up to 100, or 32 to fine-tune.")
    ] = None,
    schedule: Annotated[str, Option(help="cosine or steps.")] = "cosine",
    augment: Annotated[str, Option(help="crop-flip, crop, flip or none.")] = "crop-flip",
    image_size: Annotated[
        int | None, Option(help="In pixels. Default: 32, or the checkpoint's own.")
    ] = None,
    validation: Annotated[float, Option(help="The share of train/ that is held out.")] = 0.2,
    seed: Annotated[int, Option(help="Sets the first weights, the order and the crops.")] = 0,
    device: Annotated[str, Option(help="auto, cpu, mps, cuda, cuda:1 and so on.")] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Train a network whose confidence matches its accuracy. Repeat the command to resume it."""
    from surefoot.classifier.training import train_model
    from surefoot.report.training_plot import save_history
    from surefoot.train.recipe import Recipe

    recipe = Recipe(
        model=model,
        loss=loss,
        beta=beta,
        optimizer=optimizer,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        epochs=epochs,
        batch_size=batch_size,
        schedule=schedule,
        augment=augment,
        image_size=image_size,
        seed=seed,
    )
    summary = train_model(dataset, output, recipe, validation=validation, device=device)
    save_history(summary.history, output / PLOT)
    if as_json:
        print_json({**vars(summary), "model": output, "plot": output / PLOT})
    else:
        _print(summary)
        print_line(f"Saved the model to {output}, and its history to {output / PLOT}.")


def _print(summary: "TrainingSummary") -> None:
    recipe, beta = summary.recipe, summary.history[-1].beta
    print_line(
        f"Trained {recipe.model} with {recipe.loss} for {recipe.epochs} epochs, on "
        f"{summary.train_images:,} images of {len(summary.classes):,} classes."
        + ("" if beta is None else f" β ended at {beta:.3g}.")
    )
    print_line()
    print_table(
        ["", "Images", "Accuracy", "Mean confidence", "ECE", "MCE", "AdaECE"],
        (
            [name, f"{q.images:,}"]
            + [f"{value:.1%}" for value in (q.accuracy, q.confidence, q.ece, q.mce, q.ada_ece)]
            for name, q in (("Validation", summary.validation), ("Test", summary.test))
            if q
        ),
    )
    print_line()
    print_skipped("image", summary.skipped)
    print_list("The same picture is in several classes:", [", ".join(p) for p in summary.conflicts])
