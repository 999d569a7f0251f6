"""`surefoot benchmark`: methods × shots × seeds on a data set with a folder per class."""

from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import image_options as options
from surefoot.cli.few_shot_output import print_few_shot, write_trials
from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError


def benchmark(
    dataset: Annotated[
        Path,
        typer.Argument(metavar="DATASET", help="Has train/ and test/, with a folder per class."),
    ],
    methods: Annotated[
        str | None,
        typer.Option("--methods", "--method", metavar="A,B,C", help="[default: every head]"),
    ] = None,
    shots: Annotated[
        str, typer.Option(metavar="K,K,K", help="Examples a class. 0 means names alone.")
    ] = "1,4,16",
    seeds: Annotated[int, typer.Option(help="Draws of examples for each number of shots.")] = 3,
    template: Annotated[
        str | None, typer.Option(help="The prompt, in place of the one in DATASET/set.json.")
    ] = None,
    plot: Annotated[Path, typer.Option(help="The plot to write: PNG, SVG or PDF.")] = Path(
        "benchmark.png"
    ),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every trial to this table.")
    ] = None,
    model: options.Model = None,
    ssl: options.Ssl = None,
    simclr_steps: options.SimclrSteps = None,
    pid: options.Pid = False,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare methods on a labelled data set, as a table and a plot."""
    from surefoot.benchmark.few_shot import few_shot
    from surefoot.report import style
    from surefoot.report.few_shot_plot import save_few_shot

    style.check_plot_path(plot)
    if output:
        options.check_output(output)
    given = {
        "methods": None if methods is None else _listed(methods),
        "model": model,
        "ssl": ssl,
        "simclr_steps": simclr_steps,
    }
    result = few_shot(
        dataset,
        shots=_numbers(shots),
        seeds=seeds,
        template=template,
        pid=pid,
        precision=precision,
        ray=ray,
        **{name: value for name, value in given.items() if value is not None},
    )
    if output:
        write_trials(result, output)
    save_few_shot(result, plot)
    write_report(report, result)
    if as_json:
        print_json(vars(result) | {"plot": plot, "output": output})
    else:
        print_few_shot(result)
        print_line(f"Wrote the plot to {plot}" + (f" and the trials to {output}" if output else ""))


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _numbers(text: str) -> list[int]:
    try:
        return list(map(int, _listed(text)))
    except ValueError as error:
        raise InputError(f"--shots takes whole numbers, like 1,4,16, not {text!r}.") from error
