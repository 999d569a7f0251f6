"""`surefoot benchmark`: methods × shots × seeds on a data set with a folder per class."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from surefoot.cli import image_options as options
from surefoot.cli.output import JsonOption, print_json, print_line
from surefoot.cli.report_option import ReportOption, write_report
from surefoot.errors import InputError


def benchmark(
    dataset: Annotated[
        Path,
        typer.Argument(metavar="DATASET", help="Has train/ and test/, with a folder per class."),
    ],
    protocol: Annotated[
        Literal["few-shot", "base-to-new"],
        typer.Option(help="base-to-new gives examples for only half of the classes."),
    ] = "few-shot",
    methods: Annotated[
        str | None,
        typer.Option(
            "--methods",
            "--method",
            metavar="A,B,C",
            help="By default every head, or zero-shot,auto,coop for base-to-new.",
        ),
    ] = None,
    shots: Annotated[
        str | None,
        typer.Option(
            metavar="K,K,K",
            help="Examples a class; 0 means names alone. By default 1,4,16, or 16 for base-to-new.",
        ),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(help="Draws of examples. By default 3, or 1 for base-to-new.")
    ] = None,
    test_limit: Annotated[
        int | None, typer.Option(help="For base-to-new: the most test images of each class.")
    ] = None,
    template: Annotated[
        str | None, typer.Option(help="The prompt, in place of the one in DATASET/set.json.")
    ] = None,
    plot: Annotated[Path, typer.Option(help="The plot to write: PNG, SVG or PDF.")] = Path(
        "benchmark.png"
    ),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the figures to this table.")
    ] = None,
    model: options.Model = None,
    ssl: options.Ssl = None,
    simclr_steps: options.SimclrSteps = None,
    tuner_steps: options.TunerSteps = None,
    pid: options.Pid = False,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    report: ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare methods on a labelled data set, as a table and a plot."""
    from surefoot.cli.benchmark_output import print_base_to_new, print_few_shot
    from surefoot.io.tables.files import write_table
    from surefoot.report import style

    style.check_plot_path(plot)
    if output:
        options.check_output(output)
    given: dict[str, Any] = {
        "shots": None if shots is None else _numbers(shots),
        "seeds": seeds,
        "tuner_steps": tuner_steps,
        "methods": None if methods is None else _listed(methods),
        "model": model,
        "ssl": ssl,
        "simclr_steps": simclr_steps,
    }
    run: Any
    save_plot: Any
    print_result: Any
    if protocol == "few-shot":
        from surefoot.benchmark.few_shot import few_shot
        from surefoot.report.few_shot_plot import save_few_shot

        if test_limit is not None:
            raise InputError("--test-limit needs --protocol base-to-new.")
        run, save_plot, print_result = few_shot, save_few_shot, print_few_shot
    else:
        from surefoot.benchmark.base_to_new.protocol import base_to_new
        from surefoot.report.base_to_new_plots import save_base_to_new

        if shots is not None and len(given["shots"]) != 1:
            raise InputError(f"Base-to-new takes one number of --shots, not {shots!r}.")
        given |= {"shots": shots and given["shots"][0], "test_limit": test_limit}
        run, save_plot, print_result = base_to_new, save_base_to_new, print_base_to_new
    result = run(
        dataset,
        template=template,
        pid=pid,
        precision=precision,
        ray=ray,
        **{name: value for name, value in given.items() if value is not None},
    )
    if output:
        rows = result.rows()
        write_table({name: [row[name] for row in rows] for name in rows[0]}, output)
    save_plot(result, plot)
    write_report(report, result)
    if as_json:
        print_json(vars(result) | {"plot": plot, "output": output})
    else:
        print_result(result)
        print_line(f"Wrote the plot to {plot}" + (f" and the table to {output}" if output else ""))


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _numbers(text: str) -> list[int]:
    try:
        return list(map(int, _listed(text)))
    except ValueError as error:
        raise InputError(f"--shots takes whole numbers, like 1,4,16, not {text!r}.") from error
