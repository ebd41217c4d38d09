"""A study's summary in plain words."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from howsure.chain.estimators import SOURCE_NAMES
from howsure.evaluation.bootstrap import is_above

RULE_NAMES = {
    "paper": "the paper's rule",
    "fixed": "the best fixed ranking",
    "prior": "the fixed ranking adjusted by the profile",
}
SCENARIO_NAMES = {
    "metric": "a metric for a task",
    "model": "a model for a task",
    "metric_for_model": "a metric for a task and a model",
}

Figures = Mapping[str, Any]


def findings(summary: Figures) -> list[str]:
    aurocs = {source: _aurocs(summary, source) for source in SOURCE_NAMES}
    strongest_first = sorted(aurocs, key=lambda source: -sum(auroc["value"] for auroc in aurocs[source]))
    found = [_on_a_source(SOURCE_NAMES[source], aurocs[source]) for source in strongest_first if aurocs[source]]
    for scenario, name in SCENARIO_NAMES.items():
        selection = summary["selection"][scenario]
        if left_out := _ndcgs(selection.get("left_out")):
            choice = _on_a_choice(name, left_out, selection["left_out"]["mean"][selection["rule"]]["gain"]["interval"])
            found.append(choice + _on_data_kept_apart(selection))
    return [*found, *summary["notes"]]


def _aurocs(summary: Figures, source: str) -> list[Figures]:
    aurocs = (each["separate"][source]["auroc"] for each in summary["validation"].values())
    return [auroc for auroc in aurocs if auroc["value"] is not None]


def _on_a_source(name: str, aurocs: Sequence[Figures]) -> str:
    clear = [auroc["value"] for auroc in aurocs if is_above(auroc["interval"], 0.5)]
    unclear = [auroc["value"] for auroc in aurocs if not is_above(auroc["interval"], 0.5)]
    if not clear:
        return f"{name} does not clearly beat chance on any data set: its AUROC is {_extent(unclear)}."
    found = (
        f"{name} finds the questions that a model often gets wrong on {len(clear)} of {len(aurocs)} data sets, "
        f"at an AUROC of {_extent(clear)}."
    )
    return f"{found} On the rest it does not clearly beat chance, at {_extent(unclear)}." if unclear else found


def _extent(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(values), max(values))))


def _ndcgs(judged: Figures | None) -> dict[str, float]:
    """Of each rule and of a random order, rounded as they are printed, so that equal figures count as a tie."""
    values = {order: judged["mean"][order]["ndcg"]["value"] for order in (*RULE_NAMES, "random")} if judged else {}
    return {order: round(value, 3) for order, value in values.items() if value is not None}


def _on_a_choice(name: str, ndcgs: Mapping[str, float], gain: tuple[float, float] | None) -> str:
    best = max(ndcgs[rule] for rule in RULE_NAMES if rule in ndcgs)
    leaders = [rule for rule in RULE_NAMES if ndcgs.get(rule) == best]
    if not is_above(gain, 0):
        outcome = "no rule clearly beats chance"
    elif len(leaders) == len(RULE_NAMES):
        outcome = "all three rules tie"
    else:
        outcome = f"{_listed(leaders)} {'tie for first place' if len(leaders) > 1 else 'scores highest'}"
    paper = f" and {ndcgs['paper']:.3f} for the paper's rule" if ndcgs.get("paper", best) != best else ""
    return (
        f"To choose {name} on an unseen data set, {outcome}: "
        f"NDCG {best:.3f}, against {ndcgs['random']:.3f} at random{paper}."
    )


def _on_data_kept_apart(selection: Figures) -> str:
    """How the rule that `select` will use did on data that played no part in choosing it."""
    ndcgs, rule = _ndcgs(selection.get("confirmation")), selection["rule"]
    if rule not in ndcgs:
        return ""
    ahead = [other for other in RULE_NAMES if ndcgs.get(other, 0) > ndcgs[rule]]
    if len(ahead) == len(RULE_NAMES) - 1:
        place = "comes last"
    else:
        place = f"comes behind {_listed(ahead)}" if ahead else "is not beaten by another rule"
    figures = f"{ndcgs[rule]:.3f}, against {ndcgs['random']:.3f} at random"
    return f" On the data kept apart, {RULE_NAMES[rule]} {place}: {figures}."


def _listed(rules: Iterable[str]) -> str:
    return " and ".join(RULE_NAMES[rule] for rule in rules)
