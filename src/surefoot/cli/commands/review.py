"""`surefoot review`: label images in the browser."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import image_options as options
from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import MovedImagesOption

if TYPE_CHECKING:
    from surefoot.review import Review


def review(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="PREDICTIONS|IMAGES",
            help="The table that classify or predict wrote, or a folder of images.",
        ),
    ],
    classes: options.Classes = None,
    target_accuracy: Annotated[
        float | None, typer.Option(help="Say when this share of the labels is right, as 0.95.")
    ] = None,
    target_recall: Annotated[
        float | None,
        typer.Option(help="Say when this share of what is not background is found, as 0.99."),
    ] = None,
    audit: Annotated[
        bool, typer.Option("--audit", help="Start with random questions only, and no refits.")
    ] = False,
    background: options.Background = None,
    camera_trap: options.CameraTrap = False,
    template: options.Template = None,
    model: options.Model = None,
    images: MovedImagesOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The folder for answers and results, if not NAME-review."
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the usual browser.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Label the images that help most on a local page. The answers teach, and measure."""
    import threading
    import webbrowser

    from surefoot.review import Review
    from surefoot.review.background import Background
    from surefoot.review.server import start_server

    session = Review(
        source,
        images,
        classes=classes,
        folder=output,
        target_accuracy=target_accuracy,
        target_recall=target_recall,
        background=background,
        camera_trap=camera_trap or None,
        template=template,
        model=model,
    )
    worker = Background(session, paused=audit)
    server, url = start_server(session, worker, port)
    worker.start()
    url += "#audit" if audit else ""
    labels = session.store.sheets.labels.path
    if as_json:
        accuracy = session.learner.fit and session.estimated_accuracy
        print_json(
            {
                "url": url,
                "labels": labels,
                "predictions": session.learner.table,
                "estimated_accuracy": accuracy and accuracy.bounds(),
                "evidence": accuracy and accuracy.evidence,
            }
        )
    else:
        print_line(f"Review at {url}")
        print_line(f"Answers are saved at once to {labels}")
        print_line("Press Ctrl-C here when you have finished.")
    sys.stdout.flush()
    if browser:
        # Opening some browsers blocks until they close.
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    server.serve_forever()
    worker.stop(0)
    session.close()
    if not as_json:
        _print_outcome(session)


def _print_outcome(session: "Review") -> None:
    learner = session.learner
    if learner.published is None:
        print_line("There is no table yet. The same command carries on.")
        return
    accuracy = session.estimated_accuracy
    reason = f" {accuracy.evidence.reason}" if accuracy.evidence else ""
    print_line(f"Accuracy: {accuracy}.{reason}")
    print_line(f"The newest table is {learner.table}")
    if learner.can_refit() and learner.lag(learner.published):
        print_line("It lacks your last answers. Run the same command again to take them in.")
