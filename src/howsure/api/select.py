"""`select`: from a task's unlabelled questions to the metric and the model for it."""

import random
from collections import Counter
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from howsure.api.jobs import ExplainFileOptions, store_beside
from howsure.core.errors import InputError, ModelError, one_of
from howsure.core.keywords import checks_keywords
from howsure.core.records import FilePath, Progress, Question
from howsure.core.sampling import whole_number
from howsure.core.storage import check_output
from howsure.files.reading import Source, read_rows, rereadable, take_read_options
from howsure.models import deferred
from howsure.pipeline.explainer import opened_explainer
from howsure.pipeline.labels import about
from howsure.studies.profiles.advice import Advice, advise
from howsure.studies.profiles.rules import RULES
from howsure.studies.profiles.saved import ProfilesLike, load_profiles


@checks_keywords
def select(
    questions: Source,
    output: FilePath | None = None,
    *,
    profiles: ProfilesLike | None = None,
    rule: str | None = None,
    limit: int = 30,
    progress: Progress | None = None,
    **options: Unpack[ExplainFileOptions],
) -> Advice:
    """Profile up to `limit` of the questions, chosen at random, as the study behind `profiles` profiled its own.

    `rule` is fixed, prior or paper. Default: the one that did best in that study on unseen data sets.
    The advice is saved in `output`, with the samples beside it, so the same call again resumes.
    """
    if output is not None:
        check_output(Path(output), questions, profiles)
        options.setdefault("store", store_beside(output))
    studied, ranking = load_profiles(profiles), one_of("rule", rule, RULES) if rule else None
    chosen = _chosen(questions, whole_number("limit", limit, 2), take_read_options(options))
    spec = deferred(options.get("model"))
    settings: Any = {
        "chains": studied.chains,
        "temperatures": studied.temperature,
        "reword_all": studied.reword_all,
        "seed": 0,
    }
    settings |= {name: value for name, value in options.items() if value is not None and value is not False}
    if "budget" in settings:
        raise InputError("A profile comes from a fixed number of chains: give chains, not a budget.")
    found = []
    with opened_explainer(settings) as explainer:
        for explanation in explainer.explanations(chosen):
            found.append(explanation)
            if progress:
                progress(len(found), len(chosen))
    usable = [list(each.sources.values()) for each in found if each.sources["eu"] is not None]
    if len(usable) < max(2, len(found) / 2):
        errors = Counter(each.error for each in found if each.error).most_common(1)
        cause = errors[0][0] if errors else "Run `howsure explain` on one to see why."
        raise ModelError(f"Only {len(usable)} of {len(found)} questions could be profiled. {cause}")
    is_named = spec is None or spec.name is not None
    advice = advise(studied, np.array(usable, np.float64), explainer.settings, keep_model=is_named, rule=ranking)
    if lost := len(found) - len(usable):
        advice.notes.append(f"{lost} of {len(found)} questions are left out, since too many of their stages failed.")
    if output is not None:
        advice.save(output)
    return advice


def _chosen(source: Source, limit: int, reading: Any) -> list[Question]:
    questions = []
    with rereadable(source) as readable:
        for row in read_rows(readable, with_samples=False, **reading):
            with about(row):
                questions.append(row.question())
    if len(questions) < 2:
        raise InputError("One question is no task: give at least 2, and better 30.")
    return random.Random(0).sample(questions, min(limit, len(questions)))
