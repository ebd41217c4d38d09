"""`select`: from a task's unlabelled questions to the metric and the model for it."""

import random
from collections import Counter
from pathlib import Path
from typing import Unpack

import numpy as np

from howsure.api.calls import ExplainFileOptions, client_for
from howsure.api.jobs import store_beside
from howsure.core.errors import InputError, ModelError, one_of
from howsure.core.keywords import picked, spells_out_keywords
from howsure.core.records import FilePath, Progress, Question
from howsure.core.sampling import whole_number
from howsure.core.storage import check_output
from howsure.files.reading import ReadOptions, Source, read_rows, rereadable
from howsure.models import deferred
from howsure.pipeline.explainer import ChainOptions
from howsure.pipeline.labels import about
from howsure.studies.profiles.advice import Advice, advise
from howsure.studies.profiles.rules import RULES
from howsure.studies.profiles.saved import ProfilesLike, load_profiles


@spells_out_keywords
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
    """Rank metrics and models for a task, from its questions alone.

    Up to `limit` of them, chosen at random, are profiled as the study behind `profiles` profiled its own.
    `rule` is fixed, prior or paper. Default: the one that did best in that study on unseen data sets.
    The advice is saved in `output`, with the samples beside it, so the same call again resumes.

    >>> advice = howsure.select(labelled, limit=2, model=model, embedder="none")
    >>> advice.questions, len(advice.metrics)
    (2, 8)
    """
    if output is not None:
        check_output(Path(output), questions, profiles)
        options.setdefault("store", store_beside(output))
    studied, ranking = load_profiles(profiles), one_of("rule", rule, RULES) if rule else None
    chosen = _chosen(questions, whole_number("limit", limit, 2), picked(options, ReadOptions))
    spec = deferred(options.get("model"))
    if options.get("budget") is not None:
        raise InputError("A profile comes from a fixed number of chains: give chains, not a budget.")
    chain = ChainOptions(chains=studied.chains, temperatures=studied.temperature, seed=0) | picked(
        options, ChainOptions
    )
    chain["reword_all"] = studied.reword_all or options.get("reword_all")
    with client_for(options) as client:
        found = client.explain_many(chosen, progress=progress, **chain)
    usable = [list(each.sources.values()) for each in found if each.sources["eu"] is not None]
    if len(usable) < max(2, len(found) / 2):
        errors = Counter(each.error for each in found if each.error).most_common(1)
        cause = errors[0][0] if errors else "Run `howsure explain` on one to see why."
        raise ModelError(f"Only {len(usable)} of {len(found)} questions could be profiled. {cause}")
    is_named = spec is None or spec.name is not None
    advice = advise(studied, np.array(usable, np.float64), found[0].settings, keep_model=is_named, rule=ranking)
    if lost := len(found) - len(usable):
        advice.notes.append(f"{lost} of {len(found)} questions are left out, since too many of their stages failed.")
    if output is not None:
        advice.save(output)
    return advice


def _chosen(source: Source, limit: int, reading: ReadOptions) -> list[Question]:
    questions = []
    with rereadable(source) as readable:
        for row in read_rows(readable, with_samples=False, **reading):
            with about(row):
                questions.append(row.question())
    if len(questions) < 2:
        raise InputError("One question is no task: give at least 2, and better 30.")
    return random.Random(0).sample(questions, min(limit, len(questions)))
