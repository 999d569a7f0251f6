"""`surefoot review`: check and correct predictions in the browser."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import MovedImagesOption, PredictionsArgument


def review(
    predictions: PredictionsArgument,
    audit: Annotated[
        bool, typer.Option("--audit", help="Start with a sample that measures the accuracy.")
    ] = False,
    images: MovedImagesOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the usual browser.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Label the images most worth it on a local page, refit, and measure the accuracy."""
    import threading
    import webbrowser

    import surefoot.classifier  # noqa: F401 (first, since it says so if the vision extra is missing)
    from surefoot.review import Review, start_server

    with closing(Review(predictions, images)) as session:
        server, url = start_server(session, port)
        url += "#audit" if audit else ""
        if as_json:
            print_json({"url": url, "labels": session.labels.path})
        else:
            print_line(f"Review at {url}")
            print_line(f"Answers are saved at once to {session.labels.path}")
            print_line("Press Ctrl-C here when you have finished.")
        sys.stdout.flush()
        if browser:
            # Opening some browsers blocks until they close.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        server.serve_forever()
