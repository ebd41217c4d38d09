"""Which of two methods is better, in words."""

from collections.abc import Mapping

from howsure.evaluation.bootstrap import Estimate, is_above, is_below, percent

_MERITS = {
    "ats": "is right more often",
    "auroc": "tells right answers from wrong ones better",
    "brier": "has confidences nearer to the truth",
}


def which_is_better(
    first: str, second: str, figures: Mapping[str, float | None], differences: Mapping[str, Estimate]
) -> str:
    """`figures` are the first's, and `differences` the second's less those. Only a lead beyond doubt counts."""
    if first == second:
        first, second = f"the first {first}", f"the second {second}"
    leads: dict[str, list[str]] = {first: [], second: []}
    for name, merit in _MERITS.items():
        value, (difference, interval) = figures[name], differences[name]
        if value is None or difference is None or not (is_above(interval, 0) or is_below(interval, 0)):
            continue
        second_leads = difference < 0 if name == "brier" else difference > 0
        own, other = (value + difference, value) if second_leads else (value, value + difference)
        leads[second if second_leads else first].append(f"{merit} ({_against(name, own, other)})")
    reasons = {name: ", and ".join(merits) for name, merits in leads.items() if merits}
    if not reasons:
        return f"Neither {first} nor {second} is clearly better on these questions."
    if len(reasons) == 2:
        return f"Each is better in a way: {first} {reasons[first]}, while {second} {reasons[second]}."
    [(winner, reason)] = reasons.items()
    return f"Of {first} and {second}, {winner} is better: it {reason}."


def _against(name: str, own: float, other: float) -> str:
    if name == "ats":
        return f"{percent(own)} against {percent(other)}"
    return f"{'AUROC' if name == 'auroc' else 'Brier'} {own:.3f} against {other:.3f}"
