"""The report on a scored file."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from rapidfuzz import fuzz, utils

from howsure.core.errors import InputError
from howsure.evaluation.bootstrap import Estimate, figure, is_above, percent
from howsure.evaluation.evaluation import Evaluation, Measured, Outcome
from howsure.evaluation.ranking import Ranking
from howsure.files.rows import NO_ANSWER
from howsure.pipeline.labels import Labelled, about
from howsure.pipeline.outcomes import OutcomeReader
from howsure.reports import figures
from howsure.reports.page import Entry, Report, Section, Table, Tone, brief

_RIVALS_SHOWN = 4
_GOLD_SHOWN = 3
_MOST_POINTS = 400
_SURE = 0.8


def score_report(title: str, items: Iterable[Labelled]) -> Report:
    reader, entries, outcomes, calibrated = OutcomeReader(with_pairs=False), [], [], True
    has_passages = False
    for item in items:
        with about(item.row):
            fields, outcome = reader.read(item)
            try:
                entries.append(_entry(item, fields, outcome or Outcome(None, None)))
                if outcome:
                    outcomes.append(
                        outcome._replace(samples=(), metrics={**outcome.metrics, **_baselines(item, fields)})
                    )
                    calibrated &= bool(fields.get("calibrated"))
                    has_passages |= "checker" in fields.get("settings", ())
            except (LookupError, TypeError, ValueError) as error:
                raise InputError("The row's results are damaged: score it again.") from error
    scale = "Confidence" if calibrated else "Score" if has_passages else "Agreement"
    labelled = [outcome for outcome in outcomes if outcome.correct is not None]
    findings, tiles = _overview(entries, outcomes, scale), [("Questions", f"{len(entries):,}")]
    distribution = _distribution(outcomes, scale)
    sections = [Section("How sure is the model?", "", [distribution])]
    if any(outcome.confidence is not None for outcome in labelled):
        evaluation = Measured(scale.lower(), labelled, calibrated=calibrated).evaluation()
        findings = [*_findings(evaluation, labelled, scale), *findings]
        figures_shown = {"AUROC": evaluation.auroc, "Calibration error": evaluation.ace}
        tiles += [
            ("Right", percent(evaluation.ats or 0)),
            *((name, f"{v:.2f}") for name, v in figures_shown.items() if v is not None),
        ]
        sections = [_quality(labelled, scale), _methods(evaluation, distribution)]
        entries.sort(key=lambda entry: (entry.tone != "bad", -(entry.value or 0)))
    else:
        findings.append('With no "correct" labels or gold "answers", how good the confidences are cannot be measured.')
        entries.sort(key=lambda entry: entry.value or 0)
    order = "Confident errors come first." if labelled else "The least sure come first."
    return Report(
        title,
        findings,
        tiles,
        sections,
        entries,
        {"order": order, "value": scale, "question": "Question and answer", "details": "Rivals and doubts"},
    )


def _baselines(item: Labelled, fields: Mapping[str, Any]) -> dict[str, float]:
    """The simple scores that a confidence should beat."""
    if not fields.get("alternatives") or fields["best"] is None or len(item.samples) == 1:
        return {}
    found = {"share of votes": fields["alternatives"][0]["share"]}
    if "checker" in fields["settings"]:
        found |= {f"{name} alone": fields[name] for name in ("support", "agreement") if fields.get(name) is not None}
    if (logprob := item.samples[int(fields["best"])].logprob) is not None:
        found["mean log-probability"] = logprob
    return found


def _entry(item: Labelled, fields: Mapping[str, Any], outcome: Outcome) -> Entry:
    alone = {"answer": fields.get("error") or fields.get("answer") or NO_ANSWER}
    chosen, *rivals = fields.get("alternatives") or [alone]
    others = [(percent(rival["share"]), brief(rival["final_answer"] or rival["answer"])) for rival in rivals]
    gold = [("Gold", brief(text)) for text in _nearest_first(item.row.gold(), str(chosen["answer"]))]
    doubtful = [line for span in fields.get("spans") or () if span["doubtful"] for line in _doubt(span)]
    details = [*others[:_RIVALS_SHOWN], *gold[:_GOLD_SHOWN], *doubtful[:_RIVALS_SHOWN]]
    folded = [*others[_RIVALS_SHOWN:], *gold[_GOLD_SHOWN:], *doubtful[_RIVALS_SHOWN:]]
    is_judged = outcome.correct is not None and outcome.confidence is not None
    tags = ["right" if outcome.correct else "wrong"] if is_judged else []
    if outcome.abstained:
        tags.append("abstained")
    value = None if outcome.confidence is None else round(outcome.confidence, 6)
    tag = "not scored" if fields.get("error") else ", ".join(tags)
    tone: Tone = ("good" if outcome.correct else "bad") if is_judged else ""
    return Entry(brief(item.row.asked().text), brief(chosen["answer"]), value, tag, tone, details, folded)


def _doubt(span: Mapping[str, Any]) -> list[tuple[str, str]]:
    lines = [((span.get("verdict") or "doubtful").capitalize(), brief(span["text"]))]
    if evidence := span.get("evidence"):
        lines.append((f"Passage {evidence['passage'] + 1}", brief(evidence["text"])))
    return lines


def _nearest_first(gold: Sequence[str], answer: str) -> list[str]:
    """So that the alias which made an answer right is in view."""
    answer = utils.default_process(brief(answer))
    said = set(answer.split())

    def nearness(alias: str) -> tuple[float, float]:
        alias = utils.default_process(alias)
        words = set(alias.split())
        return len(words & said) / max(len(words), 1), fuzz.ratio(alias, answer)

    return sorted(gold, key=nearness, reverse=True)


def _overview(entries: Sequence[Entry], outcomes: Sequence[Outcome], scale: str) -> list[str]:
    sure = sum((outcome.confidence or 0) >= _SURE for outcome in outcomes)
    found = [f"{scale} is {_SURE} or more on {sure:,} of {len(entries):,} questions."]
    counts = {
        "Abstained on": sum(o.abstained for o in outcomes),
        "Could not score": len(entries) - len(outcomes),
    }
    found += [f"{what} {count:,}." for what, count in counts.items() if count]
    if scale == "Agreement":
        found.append("Agreement ranks answers, but is not their chance of being right: fit a calibration for that.")
    return found


def _findings(evaluation: Evaluation, labelled: Sequence[Outcome], scale: str) -> list[str]:
    auroc, interval = evaluation.auroc, evaluation.intervals["auroc"]
    if auroc is None:
        return [note for note in evaluation.notes if note.startswith("AUROC")]
    verb = "tells" if is_above(interval, 0.5) else "does not clearly tell"
    found = [
        f"{scale} {verb} right answers from wrong ones: its AUROC is {figure(auroc, interval)}, where 0.5 is chance."
    ]
    half, everything = (
        min(evaluation.risk_coverage, key=lambda row: abs(row.answered - 0.5)),
        evaluation.risk_coverage[-1],
    )
    if half.error < everything.error:
        found.append(
            f"Answering only the surest {percent(half.answered)}, at {half.threshold} and above, "
            f"would cut errors from {percent(everything.error, 1)} to {percent(half.error, 1)}."
        )
    if sure := [outcome.correct for outcome in labelled if (outcome.confidence or 0) >= _SURE]:
        found.append(f"Of the labelled answers at {_SURE} and above, {sure.count(False):,} in {len(sure):,} are wrong.")
    metrics = evaluation.metrics
    if better := next((name for name, each in metrics.items() if _is_clear(each["lead"], len(metrics))), None):
        found.append(f"Here {better} ranks answers better, at {figure(metrics[better]['auroc'].value)}.")
    return found


def _is_clear(lead: Estimate, rivals: int) -> bool:
    """Of many metrics one will lead by luck, so each is held to its share of the 5% risk (Bonferroni)."""
    if lead.value is None or lead.interval is None or not is_above(lead.interval, 0):
        return False
    widening = NormalDist().inv_cdf(1 - 0.025 / rivals) / NormalDist().inv_cdf(0.975)
    return lead.value > widening * (lead.value - lead.interval[0])


def _quality(labelled: Sequence[Outcome], scale: str) -> Section:
    ranking = Ranking(
        *np.array([(o.confidence, o.correct) for o in labelled if o.confidence is not None], np.float64).T
    )
    stated, right, sizes = ranking.reliability(int(np.clip(len(labelled) // 20, 2, 10)))
    caption = "Reliability, in bins of equal size with 95% intervals. Below the diagonal, the model is too sure."
    with figures.drawing("reliability", caption) as (reliability, [axis]):
        # Agresti and Coull's interval, which is not empty for a bin that is all right.
        centre = (right * sizes + 2) / (sizes + 4)
        reach = 1.96 * np.sqrt(centre * (1 - centre) / (sizes + 4))
        axis.plot([0, 1], [0, 1], ":", color=figures.GREY)
        axis.vlines(
            stated, (centre - reach).clip(0), (centre + reach).clip(0, 1), color=figures.COLOURS[0], linewidth=0.9
        )
        axis.plot(stated, right, "o-", color=figures.COLOURS[0])
        axis.set(xlabel=scale, ylabel="Right")
        figures.in_percent(axis.yaxis)
    coverage = ranking.coverage(len(labelled))
    _, answered, error = np.array([*coverage[:: -(-len(coverage) // _MOST_POINTS)], coverage[-1]]).T
    with figures.drawing(
        "risk-coverage", "Risk and coverage: the errors left as the threshold rises. Dotted: no threshold."
    ) as (risk, [axis]):
        axis.axhline(error[-1], linestyle=":", color=figures.GREY)
        axis.plot(answered, error, "o-" if len(error) < 20 else "-", color=figures.COLOURS[0])
        axis.set(xlabel="Questions answered, surest first", ylabel="Wrong among those", xlim=(0, 1.02), ylim=(0, None))
        figures.in_percent(axis.xaxis, axis.yaxis)
    return Section("How good are the confidences?", "For the chosen answers that have a label.", [reliability, risk])


def _distribution(outcomes: Sequence[Outcome], scale: str) -> figures.Figure:
    kinds = {"right": True, "wrong": False, "no label": None}
    groups = {
        name: each
        for name, kind in kinds.items()
        if (each := [o.confidence or 0 for o in outcomes if o.correct is kind])
    }
    with figures.drawing("distribution", f"Questions by {scale.lower()}. One with no answer counts as 0.") as (
        made,
        [axis],
    ):
        if groups:
            colours = [
                {"wrong": figures.COLOURS[1], "no label": figures.GREY}.get(name, figures.COLOURS[0]) for name in groups
            ]
            axis.hist(
                list(map(np.array, groups.values())),
                20,
                range=(0, 1),
                stacked=True,
                rwidth=0.92,
                color=colours,
                label=list(groups),
            )
        axis.set(xlabel=scale, ylabel="Questions")
    return made


def _methods(evaluation: Evaluation, distribution: figures.Figure) -> Section:
    own = {
        "auroc": Estimate(evaluation.auroc, evaluation.intervals["auroc"]),
        "auarc": Estimate(evaluation.auarc, None),
    }
    methods = dict(
        sorted(({evaluation.method: own} | evaluation.metrics).items(), key=lambda item: -(item[1]["auroc"].value or 0))
    )
    with figures.drawing("methods", "AUROC with 95% intervals.", height=max(3.4, 1 + 0.2 * len(methods))) as (
        made,
        [axis],
    ):
        figures.ranked(axis, {name: each["auroc"] for name, each in methods.items()}, "AUROC", 0.5)
    rows = [
        [
            name,
            figure(*each["auroc"]),
            figure(*each["lead"], sign="+") if "lead" in each else "",
            figure(*each["auarc"]),
        ]
        for name, each in methods.items()
    ]
    table = Table(
        "The methods' figures", ["Method", "AUROC", f"Lead over {evaluation.method}", "AUARC"], rows, folded=True
    )
    notes = [note for note in evaluation.notes if note.startswith(("Metrics", "Intervals"))]
    return Section(
        "Methods compared",
        " ".join(["Each ranks the same chosen answers. To add more, give --metrics to run or score.", *notes]),
        [made, distribution],
        [table],
    )
