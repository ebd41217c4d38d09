"""Which of two methods is better, in figures and in words."""

import math
from collections.abc import Mapping

from howsure.core.records import Floats
from howsure.evaluation.bootstrap import Estimate, is_above, is_below, percent

_MERITS = {
    "ats": "is right more often",
    "auroc": "tells right answers from wrong ones better",
    "brier": "has confidences nearer to the truth",
}


def paired_shares(own: Floats, other: Floats) -> Estimate:
    """A lead in accuracy, with Agresti and Min's interval. Resampling would make four lucky questions a clear lead."""
    wins, losses, count = int((own > other).sum()), int((own < other).sum()), len(own)
    lead, centre = (wins - losses) / count, (wins - losses) / (count + 2)
    reach = 1.96 * math.sqrt(wins + losses + 1 - (wins - losses) * centre) / (count + 2)
    return Estimate(lead, (max(-1.0, min(lead, centre - reach)), min(1.0, max(lead, centre + reach))))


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
        return f"{percent(own, 1)} against {percent(other, 1)}"
    return f"{'AUROC' if name == 'auroc' else 'Brier'} {own:.3f} against {other:.3f}"
