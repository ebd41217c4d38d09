"""Judge the rules by NDCG: as the paper does, leaving one data set out, and on sets that were kept apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from howsure.core.maths import known_mean, ratio, rounded
from howsure.core.records import Floats
from howsure.evaluation.bootstrap import estimate
from howsure.studies.profiles.ndcg import ndcg
from howsure.studies.profiles.rules import RULES, Cells, Rule, Scenario, placed, scores


def judged(
    cells: Cells, scenario: Scenario, known_for: Mapping[int, Sequence[int]], names: Sequence[str]
) -> dict[str, Any]:
    """For each data set in `known_for`, rank by the profiles of those that it maps to. Resamples lead each array."""
    each = {names[task]: _ndcgs(cells, scenario, task, known) for task, known in known_for.items()}
    mean = {
        order: known_mean(np.array([found[order] for found in each.values()]), 0) for order in next(iter(each.values()))
    }
    return {"datasets": {name: _figures(found) for name, found in each.items()}, "mean": _figures(mean)}


def best_rule(left_out: Mapping[str, Any]) -> Rule:
    """A tie goes to the simplest."""
    return max(RULES, key=lambda rule: round(left_out["mean"][rule]["ndcg"].value or 0, 9))


def _ndcgs(cells: Cells, scenario: Scenario, task: int, known: Sequence[int]) -> dict[str, Floats]:
    """[K, resamples] for each way of ordering."""
    own, others = cells.of([task]), cells.of(known)
    relevance = own.relevance(scenario)[:, 0]
    profile = placed(own.datasets, others.datasets)
    orders: dict[str, Floats] = {rule: scores(rule, scenario, others, profile) for rule in RULES}
    orders |= {"random": np.zeros_like(relevance), "worst": -relevance}
    tops = range(1, relevance.shape[-1] + 1)
    found = {name: np.array([ndcg(relevance, order, top) for top in tops]) for name, order in orders.items()}
    return {
        name: known_mean(values, -1) if scenario == "metric_for_model" else values for name, values in found.items()
    }


def _figures(ndcgs: Mapping[str, Floats]) -> dict[str, Any]:
    random = ndcgs["random"][-1]
    return {
        name: {
            "ndcg": estimate(values[-1]),
            "at": [estimate(at_top) for at_top in values],
            "gain": estimate(ratio(values[-1], random) - 1),
            "distance_closed": estimate(ratio(values[-1] - random, rounded(1 - random))),
            "over_fixed": estimate(values[-1] - ndcgs["fixed"][-1]),
        }
        for name, values in ndcgs.items()
    }
