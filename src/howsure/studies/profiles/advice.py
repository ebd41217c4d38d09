"""Rank metrics and models for a task, from its profile and a study's."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from howsure.chain.estimators import SOURCES
from howsure.core.maths import defined, known_mean, rounded
from howsure.core.notebook import card
from howsure.core.records import FilePath, Floats
from howsure.core.storage import opened_json, save_json
from howsure.metrics import METRICS
from howsure.models.server.address import names_service
from howsure.studies.profiles.rules import Cells, Rule, Scenario, placed, scores
from howsure.studies.profiles.saved import Profiles, are_alike

ADVICE_FORMAT = 1

_RESAMPLES = 300
_AU = SOURCES.index("au")
_REASONS: dict[Rule, str] = {
    "fixed": "Ranked by mean {merit} in the study. The task's profile plays no part in this rule.",
    "prior": "Ranked by mean {merit} in the study, adjusted by the fit to the task's profile.",
    "paper": "Ranked by the fit to the task's profile.",
}
_RANKS_NOTHING = (
    "The paper's rule cannot tell the {choice} apart here, as happens when the task or the model is lowest on every "
    "source. They are in the fixed ranking instead."
)


class Ranked(NamedTuple):
    name: str
    merit: float | None
    """Its mean in the study: AUROC for a metric, accuracy for a model."""
    firmness: float
    """How often it comes first when the questions and the study's data sets are resampled."""
    strongest_source: str | None
    """The source that a metric follows most, or that a model suffers from most, beside the others."""
    cost: str | None


@dataclass(frozen=True, repr=False)
class Advice:
    """From `select`: metrics and models, best first. Pass `options` on to `run` or `ask`.

    >>> advice = howsure.select(labelled, model=model, embedder="none", limit=2)
    >>> advice.options["metrics"]
    ['semantic_entropy']
    """

    metrics: list[Ranked]
    models: list[Ranked]
    model: str
    """The one that the metrics are ranked for: yours, or else the best of `models`."""
    is_served: bool
    """Then pass the loaded model, or its address, as well."""
    reasons: dict[str, str]
    profile: dict[str, float | None]
    scaled_profile: dict[str, float | None]
    """Within the range of the study's data sets, clipped."""
    questions: int
    notes: list[str]

    @property
    def headline(self) -> str:
        if (self.metrics[0].merit or 0) <= 0.5:
            return f"No metric can be advised for {self.model}: in the study, the first did no better than chance."
        return f"Use {self.metrics[0].name} with {self.model}."

    @property
    def options(self) -> dict[str, Any]:
        """For `run` or `ask`. They name the model only if it is embedded."""
        return {"metrics": [self.metrics[0].name]} | ({} if self.is_served else {"model": self.model})

    def to_dict(self) -> dict[str, Any]:
        rankings = {name: [ranked._asdict() for ranked in getattr(self, name)] for name in ("metrics", "models")}
        return {"howsure_advice": ADVICE_FORMAT, **asdict(self), **rankings, "options": self.options}

    def save(self, path: FilePath) -> None:
        """For `howsure run --advice`."""
        save_json(path, self.to_dict())

    def _repr_html_(self) -> str:
        bars = [(ranked.name, ranked.merit) for ranked in (*self.metrics, *self.models)]
        return card(self.headline, " ".join([*self.reasons.values(), *self.notes]), bars)

    def __repr__(self) -> str:
        return f"Advice(options={self.options!r})"


def read_advice(path: Path) -> tuple[str, bool, list[str]]:
    """The model, whether it is on a server, and the metrics."""
    with opened_json(path, "advice", ADVICE_FORMAT, "write it with `howsure select -o`") as saved:
        return saved["model"], saved["is_served"] or names_service(saved["model"]), saved["options"]["metrics"]


def advise(
    profiles: Profiles, sources: Floats, settings: Mapping[str, Any], *, keep_model: bool, rule: Rule | None
) -> Advice:
    """`sources` has the four scaled sources of each question, and `settings` says how they were measured."""
    profiled_with, embedder = settings["model"], settings["embedder"]
    known, notes = (
        profiles.cells,
        [f"The profiles come from {', '.join(profiles.models)}, on {', '.join(profiles.datasets)}."],
    )
    own = profiles.models.index(profiled_with) if profiled_with in profiles.models else None
    # Like is compared with like: a studied model's profile with that model's own.
    family = known.datasets if own is None else known.sources[:, own].copy()
    sources = sources.copy()
    if {embedder} != set(profiles.embedders if own is None else [profiles.embedders[own]]) or not are_alike(
        profiles.embedders
    ):
        sources[:, _AU] = family[:, _AU] = known.sources[..., _AU] = known.information[..., _AU] = np.nan
        notes.append("AU is left out, because its embeddings are unlike those of the profiles.")
    if own is None:
        notes.append(f"{profiled_with} was not studied, so the metrics' ranking may not carry over to it.")
    profile = known_mean(sources, 0)
    place = placed(profile[None], family)[0]
    if outside := [name.upper() for name, value in zip(SOURCES, place, strict=True) if not 0 <= value <= 1]:
        notes.append(f"The task lies outside the studied range on {', '.join(outside)}, and is clipped to it.")

    random = np.random.default_rng(0)
    picks = random.integers(len(family), size=(_RESAMPLES, len(family)))
    resampled = Cells(*(np.concatenate([table[None], table[picks]]) for table in known))
    tasks = np.vstack([profile, known_mean(sources[random.integers(len(sources), size=(_RESAMPLES, len(sources)))], 1)])
    rules = {scenario: rule or default for scenario, default in profiles.rules.items()}

    def ranks(scenario: Scenario, model: int | None = None) -> Any:
        found = scores(rules[scenario], scenario, resampled, placed(tasks[:, None], family))
        found = found if model is None else found[:, model]
        if rules[scenario] == "paper" and len(found[0]) > 1 and np.ptp(rounded(found[0])) == 0:
            notes.append(_RANKS_NOTHING.format(choice="models" if scenario == "model" else "metrics"))
            rules[scenario] = "fixed"
            return ranks(scenario, model)
        return found

    models = _ranked(profiles.models, ranks("model"), known_mean(known.accuracy, 0), known.models)
    model = profiled_with if keep_model else models[0].name
    studied = profiles.models.index(model) if model in profiles.models else None
    scenario: Scenario = "metric" if studied is None else "metric_for_model"
    values, merits = ranks(scenario, studied), known_mean(known.merits(scenario), 0)
    merits = merits if studied is None else merits[studied]
    return Advice(
        metrics=_ranked(profiles.metrics, values, merits, known.metrics),
        models=models,
        model=model,
        is_served=settings["backend"] != "embedded" if model == profiled_with else model in profiles.served,
        reasons={
            "metrics": _REASONS[rules[scenario]].format(merit="AUROC"),
            "models": _REASONS[rules["model"]].format(merit="accuracy"),
        },
        profile=dict(zip(SOURCES, map(defined, profile), strict=True)),
        scaled_profile=dict(
            zip(SOURCES, map(defined, np.where(np.isnan(profile), np.nan, place.clip(0, 1))), strict=True)
        ),
        questions=len(sources),
        notes=notes,
    )


def _ranked(names: Sequence[str], values: Floats, merits: Floats, profiles: Floats) -> list[Ranked]:
    values = np.nan_to_num(rounded(values), nan=-np.inf)
    leaders = values[1:] == values[1:].max(axis=1, keepdims=True)
    firmness = (leaders / leaders.sum(axis=1, keepdims=True)).mean(axis=0)
    # Of equal standings, that in the source with the higher value tells more.
    standing = placed(profiles, profiles) * (1 + 1e-6 * np.nan_to_num(profiles))
    return [
        Ranked(
            names[at],
            defined(merits[at]),
            float(firmness[at]),
            SOURCES[standing[at].argmax()] if standing[at].any() else None,
            METRICS[names[at]].cost if names[at] in METRICS else None,
        )
        for at in np.argsort(-values[0], kind="stable").tolist()
    ]
