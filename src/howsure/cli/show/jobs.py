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


def _warn(message: str) -> None:
    complain(message, label="Warning", style="yellow")


def finish_job(summary: Summary, output: Path, *, drew: bool) -> None:
    if drew:
        reused = f" Reused {counted(summary.reused, 'stored sample')}." if summary.reused else ""
        err.print(f"Used {describe_usage(summary.spent)}.{reused}", soft_wrap=True)
    if incomplete := drew and summary.incomplete:
        complain(f"Some samples failed in {counted(summary.incomplete, 'row')}: run again to draw only those.")
    elif count := summary.non_answers["failed"]:
        _warn(f"Some samples are missing or failed in {counted(count, 'row')}, which lowers their confidence.")
    if count := summary.non_answers["cut_off"]:
        _warn(f"Some samples were cut off before their answer in {counted(count, 'row')}: draw with more --max-tokens.")
    for error in summary.errors:
        complain(error)
    notes = [f"{n:,} {what}" for n, what in ((summary.abstained, "abstained"), (summary.failed, "not scored")) if n]
    ending = f" ({', '.join(notes)})" if notes else ""
    err.print(literal(f"Wrote {counted(summary.rows, 'row')} to {output}{ending}."), soft_wrap=True)
    if summary.failed or incomplete:
        raise typer.Exit(1)
