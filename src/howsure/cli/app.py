"""The commands."""

from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

import howsure
from howsure.calibration.methods import METHODS
from howsure.cli.display import counted, describe_usage, show_result
from howsure.cli.options import (
    GradeFlags,
    Json,
    ModelFlags,
    Output,
    ReadFlags,
    SampleFlags,
    ScoreFlags,
    SimilarityFlag,
    grouped,
)
from howsure.cli.reports import show_evaluation, show_fit
from howsure.cli.terminal import complain, err, literal, out, print_json, progress_bar

app = typer.Typer(
    help="How sure is a language model? Sample several answers, and measure how well they agree.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback's local variables can hold keys.
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def version(show: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    if show:
        out.print(f"howsure {metadata.version('howsure')}")
        raise typer.Exit


@app.command()
@grouped
def ask(
    question: Annotated[str, typer.Argument(help="What to ask.")],
    model: ModelFlags,
    sampling: SampleFlags,
    scoring: ScoreFlags,
    context: Annotated[str | None, typer.Option(help="A passage to answer from.")] = None,
    choice: Annotated[list[str] | None, typer.Option(help="An option to choose from. Repeat it.")] = None,
    as_json: Json = False,
) -> None:
    """Answer one question, and say how sure the model is."""
    result = howsure.ask(question, context=context, choices=choice, **sampling.options(model), **scoring.options())
    if as_json:
        given = {"question": question, "context": context, "choices": choice}
        print_json({name: value for name, value in given.items() if value} | result.to_dict())
    else:
        show_result(result)


@app.command()
@grouped
def run(
    questions: Annotated[Path, typer.Argument(help="A file of questions, or - for standard input.")],
    output: Output,
    reading: ReadFlags,
    model: ModelFlags,
    sampling: SampleFlags,
    scoring: ScoreFlags,
    ray: Annotated[str | None, typer.Option(help="Draw on the Ray cluster at this address.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
) -> None:
    """Answer every question in a file. The same command again resumes."""
    options = reading.options() | sampling.options(model) | scoring.options()
    if dry_run:
        rows, samples, usage, reply_tokens = howsure.estimate(questions, output, **options)
        out.print(f"{counted(rows, 'row')}, {counted(samples, 'sample')} to draw.")
        out.print(f"About {describe_usage(usage)}, if every reply takes {reply_tokens:,} tokens.", soft_wrap=True)
        return
    with progress_bar("Asking") as progress:
        summary = howsure.run(questions, output, progress=progress, ray=ray, **options)
    reused = f" Reused {counted(summary.reused, 'stored sample')}." if summary.reused else ""
    err.print(f"Used {describe_usage(summary.spent)}.{reused}", soft_wrap=True)
    if summary.incomplete:
        complain(f"Some samples failed in {counted(summary.incomplete, 'row')}: run again to draw only those.")
    _finish(summary, output, failed=bool(summary.incomplete))


@app.command()
@grouped
def score(
    samples: Annotated[Path, typer.Argument(help="A file of questions with their samples, or a log.")],
    output: Output,
    reading: ReadFlags,
    scoring: ScoreFlags,
) -> None:
    """Score samples that you already have. It needs no model."""
    with progress_bar("Scoring") as progress:
        summary = howsure.score_file(samples, output, progress=progress, **reading.options(), **scoring.options())
    _finish(summary, output)


@app.command()
@grouped
def sheet(
    scored: Annotated[Path, typer.Argument(help="The output of `run` or `score`.")], output: Output, reading: ReadFlags
) -> None:
    """Export the chosen answers as a sheet for people to label, which `fit` reads back."""
    count = howsure.export_sheet(scored, output, **reading.options())
    err.print(literal(f'Wrote {counted(count, "row")} to {output}. Put yes or no under "correct".'), soft_wrap=True)


@app.command()
@grouped
def fit(
    labelled: Annotated[Path, typer.Argument(help="Samples with `correct` labels or gold `answers`.")],
    output: Output,
    reading: ReadFlags,
    grading: GradeFlags,
    similarity: SimilarityFlag = None,
    aggregator: Annotated[str | None, typer.Option(help=f"{', '.join(METHODS)}.", show_default="the best")] = None,
    score: Annotated[str | None, typer.Option(help="What platt or isotonic maps: an operator, or logprob.")] = None,
    max_error: Annotated[float | None, typer.Option(help="Certify a threshold for this error rate.")] = None,
    early_stop: Annotated[bool, typer.Option("--early-stop", help="Certify it with early stopping on.")] = False,
    coverage: Annotated[float | None, typer.Option(help="Give answer sets that are right this often.")] = None,
    as_json: Json = False,
) -> None:
    """Learn the chance that an answer is right, and a threshold with a guarantee."""
    calibration = howsure.fit(
        labelled,
        output,
        similarity=similarity,
        aggregator=aggregator,
        score=score,
        max_error=max_error,
        early_stop=early_stop,
        coverage=coverage,
        **reading.options(),
        **grading.options(),
    )
    if as_json:
        print_json(calibration.model_dump(exclude={"predictor", "inputs"}))
    else:
        show_fit(calibration)
    err.print(literal(f"Wrote {output}. Use it with --calibration."), soft_wrap=True)
    if calibration.certificate and calibration.certificate.threshold is None:
        complain(
            f"No threshold could be certified for an error rate of {max_error}, so this calibration abstains on "
            "everything: allow more errors, label more questions, or use a better model."
        )
        raise typer.Exit(1)


@app.command()
@grouped
def evaluate(
    scored: Annotated[
        list[Path], typer.Argument(help="Scored rows with labels or gold answers. Several are compared.")
    ],
    reading: ReadFlags,
    grading: GradeFlags,
    compare: Annotated[list[str] | None, typer.Option(help="Also rescore with this similarity or calibration.")] = None,
    as_json: Json = False,
) -> None:
    """Measure how good the confidences are."""
    evaluation = howsure.evaluate(
        scored[0], *scored[1:], compare=compare or (), **reading.options(), **grading.options()
    )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        show_evaluation(evaluation)


def _finish(summary: howsure.Summary, output: Path, *, failed: bool = False) -> None:
    for error in summary.errors:
        complain(error)
    notes = [f"{n:,} {what}" for n, what in ((summary.abstained, "abstained"), (summary.failed, "not scored")) if n]
    ending = f" ({', '.join(notes)})" if notes else ""
    err.print(literal(f"Wrote {counted(summary.rows, 'row')} to {output}{ending}."), soft_wrap=True)
    if summary.failed or failed:
        raise typer.Exit(1)
