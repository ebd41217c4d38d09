"""One result, for a person."""

from rich.table import Table
from rich.text import Text

from howsure.cli.terminal import literal, out
from howsure.records import Usage
from howsure.results import Result

_BAR_WIDTH = 16
_MOST_ALTERNATIVES = 6
_NON_ANSWERS = {
    "refusal": "declined to answer",
    "cut_off": "cut off before an answer: raise --max-tokens",
    "empty": "empty",
    "no_option": "named none of the choices",
    "failed": "failed",
}


def show_result(result: Result) -> None:
    if result.answer is None:
        out.print(_why_abstained(result), style="bold yellow")
    else:
        out.print(literal(result.answer, "bold"))
    if result.cut_off:
        out.print("(cut off: raise --max-tokens to see the rest)", style="yellow")
    out.print()
    if result.error:
        out.print(literal(result.error, "yellow"))
        return
    if result.best is not None and result.confidence is not None:
        out.print(_confidence_line(result))
    out.print(_shares(result))
    if result.answer_set is not None:
        out.print(literal(f"Answer set: {' | '.join(result.answer_set) or '(empty)'}"))
    for step in result.steps:
        confidence = "no confidence" if step.confidence is None else f"{step.confidence:.2f}"
        outcome = "abstained" if step.abstained else "answered"
        what = step.error or f"{outcome} at {confidence}; {describe_usage(step.usage)}"
        out.print(literal(f"{step.model}: {what}", "dim"))
    if not result.steps and result.settings.get("backend") == "server":
        out.print(describe_usage(result.usage), style="dim")


def describe_usage(usage: Usage) -> str:
    cost = "" if usage.cost is None else f", costing {usage.cost:.4g}"
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"
    return f"{counted(usage.requests, 'request')}, {tokens}{cost}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _why_abstained(result: Result) -> str:
    if result.best is None:
        return "No answer: no sample gave one."
    if (threshold := result.settings.get("threshold")) is None:
        return "No answer: the calibration certifies no threshold."
    return f"No answer: the confidence is below the threshold of {threshold:.3g}."


def _confidence_line(result: Result) -> Text:
    confidence = result.confidence or 0
    colour = "green" if confidence >= 0.7 else "yellow" if confidence >= 0.4 else "red"
    name, value = (
        ("Chance of being right", f"{confidence:.0%}") if result.calibrated else ("Agreement", f"{confidence:.2f}")
    )
    certified = f"; certified error rate at most {result.max_error:.0%}" if result.max_error else ""
    return Text.assemble(f"{name} ", (value, f"bold {colour}"), f" over {len(result.draws)} samples{certified}")


def _shares(result: Result) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(min_width=_BAR_WIDTH)
    table.add_column(justify="right", min_width=4)
    table.add_column(
        no_wrap=True,
        overflow="crop" if out.options.ascii_only else "ellipsis",
        max_width=out.width - _BAR_WIDTH - 7,
    )
    shown, others = result.alternatives[:_MOST_ALTERNATIVES], result.alternatives[_MOST_ALTERNATIVES:]
    labels = _distinguishing([a.final_answer or a.answer for a in shown])
    for place, (alternative, label) in enumerate(zip(shown, labels, strict=True)):
        _add_bar(table, alternative.share, literal(label), "blue" if place else "bright_cyan")
    if others:
        count = counted(len(others), "other answer")
        _add_bar(table, sum(other.share for other in others), Text(f"({count})", "dim"), "dim")
    for cause, share in result.non_answers.items():
        errors = [sample.error for sample in result.draws if sample.error and cause == "failed"]
        _add_bar(table, share, literal(f"({': '.join([_NON_ANSWERS[cause], *errors[:1]])})", "dim"), "dim")
    return table


def _add_bar(table: Table, share: float, label: Text, style: str) -> None:
    full, empty = "#." if out.options.ascii_only else "█░"
    filled = max(1, round(share * _BAR_WIDTH))
    table.add_row(Text.assemble((full * filled, style), (empty * (_BAR_WIDTH - filled), "dim")), f"{share:.0%}", label)


def _distinguishing(answers: list[str]) -> list[str]:
    """Rivals often differ only after restating the question, so a long shared opening is left out."""
    words = [answer.split() for answer in answers]
    labels = []
    for own in words:
        shared = max((_shared_opening(own, other) for other in words if other is not own), default=0)
        skipped = min(shared - 2, len(own) - 4)
        labels.append(" ".join(["...", *own[skipped:]] if skipped > 2 else own))
    return labels


def _shared_opening(a: list[str], b: list[str]) -> int:
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
