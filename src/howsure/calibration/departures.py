"""Were these samples drawn and measured as the labelled ones were? A guarantee holds only if they were."""

from howsure.calibration.calibration import Calibration
from howsure.core.errors import InputError
from howsure.core.settings import Settings
from howsure.metrics import METRICS

DRAWING = (
    "samples",
    "model",
    "temperatures",
    "max_tokens",
    "stop",
    "top_k",
    "top_p",
    "schema",
    "system",
    "template",
    "extra",
)
"""The settings that shape the samples."""


def check_model(calibration: Calibration, drawn_with: Settings) -> None:
    """Another model is refused. A function's name is no evidence of its model."""
    fitted, used = calibration.settings.get("model"), drawn_with.get("model")
    backends = (calibration.settings.get("backend"), drawn_with.get("backend"))
    if fitted and used and fitted != used and "function" not in backends:
        raise InputError(f"The calibration is for {fitted}, not {used}: fit one on this model's samples.")


def departures(calibration: Calibration, drawn_with: Settings) -> list[str]:
    """Each completes the sentence "The calibration was fitted with ..."."""
    check_model(calibration, drawn_with)
    fitted = calibration.settings
    found = [_unknown_model(fitted, drawn_with), _other_measuring(calibration, drawn_with)]
    found += [_other_setting(name, fitted, drawn_with) for name in DRAWING]
    return [departure for departure in found if departure]


def _unknown_model(fitted: Settings, used: Settings) -> str | None:
    if "model" in fitted or "model" not in used:
        return None
    return f"an unknown model, which may not be {used['model']} (name it to `fit`, with `model=`)"


def _other_measuring(calibration: Calibration, used: Settings) -> str | None:
    are_free = all(name in METRICS and METRICS[name].is_free for name, _ in calibration.inputs.metrics)
    then, now = (settings.get("measured_with", "the defaults") for settings in (calibration.settings, used))
    return None if are_free or then == now else f"metrics by {then}, not by {now}"


def _other_setting(name: str, fitted: Settings, used: Settings) -> str | None:
    # Only howsure records a back end, and only of its own samples is a missing setting known to have been unset.
    both_ours = "backend" in fitted and "backend" in used
    is_known = both_ours or name == "extra" or (name in fitted and name in used)
    if not is_known or fitted.get(name) == used.get(name):
        return None
    return f"{name} {fitted.get(name)}, not {used.get(name)}"
