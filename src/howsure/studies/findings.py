"""A study's summary in plain words."""

from collections.abc import Mapping
from typing import Any

from howsure.chain.estimators import SOURCE_NAMES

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


def findings(summary: Mapping[str, Any]) -> list[str]:
    found = []

    def strength(source: str) -> float:
        return sum(each["separate"][source]["auroc"]["value"] or 0 for each in summary["validation"].values())

    for source in sorted(SOURCE_NAMES, key=strength, reverse=True):
        aurocs = [each["separate"][source]["auroc"] for each in summary["validation"].values()]
        if values := [auroc["value"] for auroc in aurocs if auroc["value"] is not None]:
            clear = sum(bool(auroc["interval"] and auroc["interval"][0] > 0.5) for auroc in aurocs)
            extent = " to ".join(dict.fromkeys(f"{value:.2f}" for value in (min(values), max(values))))
            found.append(
                f"{SOURCE_NAMES[source]} finds the questions that a model often gets wrong on {clear} of "
                f"{len(values)} data sets, at an AUROC of {extent}."
            )
    for scenario, name in SCENARIO_NAMES.items():
        selection = summary["selection"][scenario]
        mean = selection.get("left_out", {}).get("mean", {})
        if mean and mean["random"]["ndcg"]["value"] is not None:
            scores = {rule: mean[rule]["ndcg"]["value"] for rule in (selection["rule"], "paper", "random")}
            others = "" if selection["rule"] == "paper" else f" and {scores['paper']:.3f} for the paper's rule"
            is_better = round(scores[selection["rule"]], 3) > round(scores["random"], 3)
            outcome = f"{RULE_NAMES[selection['rule']]} does best" if is_better else "no rule beats chance"
            found.append(
                f"To choose {name} on an unseen data set, {outcome}: "
                f"NDCG {scores[selection['rule']]:.3f}, against {scores['random']:.3f} at random{others}."
            )
    return [*found, *summary["notes"]]
