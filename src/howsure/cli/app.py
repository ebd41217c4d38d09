"""The commands."""

from pathlib import Path
from typing import Annotated

import typer

import howsure
from howsure.cli.display import show_result
from howsure.cli.options import Encoding, Json, Output, SampleFlags, ScoreFlags, grouped
from howsure.cli.terminal import complain, err, literal, print_json, progress_bar

app = typer.Typer(
    help="How sure is a language model? Sample several answers, and measure how well they agree.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback's local variables can hold keys.
    pretty_exceptions_enable=False,
)


@app.command()
@grouped
def ask(
    question: Annotated[str, typer.Argument(help="What to ask.")],
    sampling: SampleFlags,
    scoring: ScoreFlags,
    context: Annotated[str | None, typer.Option(help="A passage to answer from.")] = None,
    choice: Annotated[list[str] | None, typer.Option(help="An option to choose from. Repeat it.")] = None,
    as_json: Json = False,
) -> None:
    """Answer one question, and say how sure the model is."""
    options = sampling.options()
    options.update(scoring.options())  # type: ignore[typeddict-item]
    result = howsure.ask(question, context=context, choices=choice, **options)
    if as_json:
        given = {"question": question, "context": context, "choices": choice}
        print_json({name: value for name, value in given.items() if value} | result.to_dict())
    else:
        show_result(result)


@app.command()
@grouped
def run(
    questions: Annotated[Path, typer.Argument(help="A file of questions.")],
    output: Output,
    sampling: SampleFlags,
    scoring: ScoreFlags,
    encoding: Encoding = None,
) -> None:
    """Answer every question in a file."""
    options = sampling.options()
    options.update(scoring.options())  # type: ignore[typeddict-item]
    with progress_bar("Asking") as progress:
        summary = howsure.run(questions, output, encoding=encoding, progress=progress, **options)
    _finish(summary, output)


@app.command()
@grouped
def score(
    samples: Annotated[Path, typer.Argument(help="A file of questions with their samples.")],
    output: Output,
    scoring: ScoreFlags,
    encoding: Encoding = None,
) -> None:
    """Score samples that you already have. It needs no model."""
    with progress_bar("Scoring") as progress:
        summary = howsure.score_file(samples, output, encoding=encoding, progress=progress, **scoring.options())
    _finish(summary, output)


def _finish(summary: howsure.Summary, output: Path) -> None:
    for error in summary.errors:
        complain(error)
    notes = [f"{n:,} {what}" for n, what in ((summary.abstained, "abstained"), (summary.failed, "not scored")) if n]
    ending = f" ({', '.join(notes)})" if notes else ""
    rows = f"{summary.rows:,} row{'s' * (summary.rows != 1)}"
    err.print(literal(f"Wrote {rows} to {output}{ending}."), soft_wrap=True)
    if summary.failed:
        raise typer.Exit(1)
