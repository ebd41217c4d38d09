"""Which of the metrics that were asked for can be had, settled before any sample is paid for."""

import warnings
from collections.abc import Collection

from howsure.core.errors import InputError
from howsure.metrics import METRICS, Metric, MetricsLike, expanded, names_in
from howsure.metrics.base import Need
from howsure.models import Model

_LACKS = {
    "logprobs": "gives no log-probabilities",
    "top_logprobs": "gives no probabilities of rival tokens",
    "scoring": "cannot score a given reply",
}


def why_unavailable(needs: Collection[Need], model: Model | None, *, is_recorded: bool) -> str | None:
    """Recorded samples bring their own log-probabilities, or turn out not to."""
    asks = "model" in needs
    if model is None:
        return "it asks the model more, so name the model" if asks else None
    wanted = [need for need in _LACKS if need in needs and (asks or not is_recorded)]
    return next((f"{model.name} {_LACKS[need]}" for need in wanted if need not in model.abilities), None)


def available(metrics: MetricsLike | None, model: Model | None, *, is_recorded: bool) -> list[Metric]:
    """One that was named must be had. A preset's is replaced or left out, with a warning."""
    named = names_in(metrics)
    found: dict[str, Metric] = {}
    lost: dict[str, list[str]] = {}
    for metric in expanded(metrics):
        if (reason := why_unavailable(metric.needs, model, is_recorded=is_recorded)) is None:
            found[metric.name] = metric
            continue
        other = METRICS.get(metric.stand_in or "")
        other = other if other and not why_unavailable(other.needs, model, is_recorded=is_recorded) else None
        if metric.name in named:
            fix = f" Use {other.name} instead." if other else " Leave it out."
            raise InputError(f"The metric {metric.name} is unavailable: {reason}.{fix if other or model else ''}")
        lost.setdefault(reason, []).append(metric.name + (f" (replaced by {other.name})" if other else ""))
        found |= {other.name: other} if other else {}
    for reason, names in lost.items():
        warnings.warn(f"Unavailable ({reason}): {', '.join(names)}.", stacklevel=1)
    return list(found.values())
