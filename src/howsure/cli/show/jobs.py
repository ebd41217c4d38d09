"""What a job cost, and how it went."""

from pathlib import Path

import typer

from howsure.api.jobs import Summary
from howsure.cli.terminal import complain, err, literal
from howsure.core.records import Usage


def describe_usage(usage: Usage) -> str:
    cost = "" if usage.cost is None else f", costing {usage.cost:.4g}"
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"
    return f"{counted(usage.requests, 'request')}, {tokens}{cost}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def finish_job(summary: Summary, output: Path, *, drew: bool) -> None:
    if drew:
        reused = f" Reused {counted(summary.reused, 'stored sample')}." if summary.reused else ""
        err.print(f"Used {describe_usage(summary.spent)}.{reused}", soft_wrap=True)
    if incomplete := drew and summary.incomplete:
        complain(f"Some samples failed in {counted(summary.incomplete, 'row')}: run again to draw only those.")
    for error in summary.errors:
        complain(error)
    notes = [f"{n:,} {what}" for n, what in ((summary.abstained, "abstained"), (summary.failed, "not scored")) if n]
    ending = f" ({', '.join(notes)})" if notes else ""
    err.print(literal(f"Wrote {counted(summary.rows, 'row')} to {output}{ending}."), soft_wrap=True)
    if summary.failed or incomplete:
        raise typer.Exit(1)
