"""The report on a study: the tables and figures of Uncertainty Profiles, with intervals."""

from collections.abc import Mapping
from typing import Any

from howsure.chain.estimators import SOURCES
from howsure.evaluation.bootstrap import Estimate, figure
from howsure.reports import figures
from howsure.reports.figures import label
from howsure.reports.page import Report, Section, Table
from howsure.studies.findings import RULE_NAMES, SCENARIO_NAMES, findings

Summary = Mapping[str, Any]

_PROTOCOLS = {
    "left_out": "leaving one data set out",
    "paper": "by the paper's protocol",
    "confirmation": "on data kept apart",
}
_LABELS = {"separate": "separate samples", "shared": "the chains' own answers", "majority": "a wrong majority answer"}


def study_report(title: str, summary: Summary) -> Report:
    counts = {
        name.capitalize().replace("Datasets", "Data sets"): len(summary[name])
        for name in ("models", "datasets", "metrics")
    }
    counts |= {"Questions a set": summary["protocol"]["questions"], "Chains": summary["protocol"]["chains"]}
    sections = [
        _validation(summary),
        _profiles(summary),
        _difficulty(summary),
        _metrics(summary),
        _selection(summary),
        _runs(summary),
    ]
    return Report(
        f"Study: {title}", findings(summary), [(name, str(count)) for name, count in counts.items()], sections
    )


def _cell(estimate: Mapping[str, Any], sign: str = "") -> str:
    return figure(estimate["value"], estimate["interval"], sign)


def _by_source(profiles: Mapping[str, Any]) -> figures.Series:
    return {source.upper(): {name: Estimate(**each[source]) for name, each in profiles.items()} for source in SOURCES}


def _validation(summary: Summary) -> Section:
    def rows(areas: Mapping[str, Any], estimators: Any) -> list[list[str]]:
        return [
            [name, *(f"{_cell(each[e]['auroc'])} / {figure(each[e]['auprc']['value'])}" for e in estimators)]
            for name, each in areas.items()
        ]

    header = ["Data set", *map(str.upper, SOURCES)]
    tables = [
        Table(
            f"AUROC / AUPRC, with labels from {words}" + (" (Table 1)" if kind == "separate" else ""),
            header,
            rows({d: each[kind] for d, each in summary["validation"].items()}, SOURCES),
            kind != "separate",
        )
        for kind, words in _LABELS.items()
    ]
    pairs = {
        f"{d}, {label(m)}": each["separate"]
        for d, models in summary["validation_by_model"].items()
        for m, each in models.items()
    }
    others = [name for name in next(iter(pairs.values())) if name not in SOURCES]
    for caption, estimators in (
        ("For each model (Tables 3 to 8)", SOURCES),
        ("Other distances (Tables 3 to 8)", others),
    ):
        tables.append(
            Table(caption, ["Data set and model", *map(str.upper, estimators)], rows(pairs, estimators), folded=True)
        )
    text = "A question is uncertain if under 70% of its answers are right. Means over models, with 95% intervals."
    return Section("Do the sources find the uncertain questions?", text, tables=tables)


def _profiles(summary: Summary) -> Section:
    profiles, made = summary["profiles"], []
    for name, caption in (("datasets", "Mean sources by data set (Figure 3a)."), ("models", "By model (Figure 3b).")):
        with figures.drawing(f"profiles-of-{name}", caption) as (drawn, [axis]):
            figures.bars(axis, _by_source(profiles[name]), "Scaled source", slanted=True)
        made.append(drawn)
    with figures.drawing("profiles-of-pairs", "By data set and model (Figure 7).", len(profiles["pairs"])) as (
        pairs,
        axes,
    ):
        for axis, (dataset, each) in zip(axes, profiles["pairs"].items(), strict=True):
            figures.bars(axis, _by_source(each), "Scaled source", dataset, slanted=True)
    with figures.drawing(
        "each-model-against-the-rest", "Each model against the rest (Figure 8).", len(summary["models"]), height=2.8
    ) as (rest, axes):
        for axis, model in zip(axes, summary["models"], strict=True):
            sides = {"this model": profiles["models"][model], "the rest": profiles["other_models"][model]}
            series = {
                side: {source.upper(): Estimate(**each[source]) for source in SOURCES} for side, each in sides.items()
            }
            figures.bars(axis, series, "Scaled source", model)
    return Section(
        "Profiles of data sets and models", "Error bars are 95% intervals over questions.", [*made, pairs, rest]
    )


def _difficulty(summary: Summary) -> Section:
    profiles, made = summary["profiles"], []
    captions = {
        "difficulty": "Sources by the question's accuracy (Figure 4).",
        "difficulty_by_model": "The same for each model, with the rest in faint lines (Figure 9).",
    }
    for name, caption in captions.items():
        with figures.drawing(name.replace("_", "-"), caption, len(profiles[name]), height=3) as (drawn, axes):
            for axis, (panel, each) in zip(axes, profiles[name].items(), strict=True):
                figures.lines(axis, _by_source(each), "Scaled source", panel)
                for colour, rest in zip(
                    figures.COLOURS,
                    _by_source(profiles["difficulty_of_others"][panel]).values() if name != "difficulty" else (),
                    strict=False,
                ):
                    axis.plot(
                        [float("nan") if e.value is None else e.value for e in rest.values()],
                        "--",
                        color=colour,
                        alpha=0.4,
                    )
        made.append(drawn)
    return Section(
        "Profiles by difficulty", "From the hardest questions on the left to the easiest on the right.", made
    )


def _metrics(summary: Summary) -> Section:
    by_dataset = summary["profiles"]["metrics_by_dataset"]
    caption = "Each metric's information on each source, as a share of the most that any has on it (Figure 2)."
    with figures.drawing("profiles-of-metrics", caption, len(by_dataset), height=1 + 0.4 * len(summary["metrics"])) as (
        made,
        axes,
    ):
        for axis, (dataset, metrics) in zip(axes, by_dataset.items(), strict=True):
            most = {source: max(each[source]["value"] or 0 for each in metrics.values()) or 1 for source in SOURCES}
            series = {name: {s.upper(): _over(each[s], most[s]) for s in SOURCES} for name, each in metrics.items()}
            figures.heatmap(axis, series, dataset, 1)
    aurocs, bits = summary["metric_auroc"], summary["profiles"]["metrics"]
    tables = [
        Table(
            "AUROC of each metric",
            ["Metric", *aurocs],
            [[name, *(_cell(each[name]) for each in aurocs.values())] for name in summary["metrics"]],
        ),
        Table(
            "Information in bits",
            ["Metric", *map(str.upper, SOURCES)],
            [[name, *map(_cell, each.values())] for name, each in bits.items()],
            True,
        ),
    ]
    return Section(
        "Profiles of metrics", "Where ± exceeds the value, the information cannot be told from none.", [made], tables
    )


def _over(estimate: Mapping[str, Any], unit: float, offset: float = 0) -> Estimate:
    value, interval = estimate["value"], estimate["interval"]
    return Estimate(
        None if value is None else value / unit - offset,
        interval and (interval[0] / unit - offset, interval[1] / unit - offset),
    )


def _selection(summary: Summary) -> Section:
    made, tables, orders = [], [], [*RULE_NAMES, "random", "worst"]
    for scenario, words in SCENARIO_NAMES.items():
        found = summary["selection"][scenario]
        for protocol in (protocol for protocol in _PROTOCOLS if protocol in found):
            results = found[protocol]["datasets"] | {"Mean": found[protocol]["mean"]}
            rows = [
                [
                    name,
                    *(_cell(each[o]["ndcg"]) for o in orders[:3]),
                    *(figure(each[o]["ndcg"]["value"]) for o in orders[3:]),
                    _cell(each["paper"]["gain"], "+"),
                ]
                for name, each in results.items()
            ]
            header = ["Data set", "Paper's rule", "Best fixed", "Fixed, adjusted", "Random", "Worst", "Paper's gain"]
            tables.append(
                Table(f"NDCG of {words}, {_PROTOCOLS[protocol]}", header, rows, folded=protocol != "left_out")
            )
        if scenario != "metric_for_model":
            caption = (
                f"Choosing {words} by the paper's rule and protocol: NDCG@K less that of a random order (Figure 6)."
            )
            with figures.drawing(f"selection-of-{scenario}s", caption) as (drawn, [axis]):
                series = {
                    name: {
                        f"@{k}": _over(own, 1, random["value"] or 0)
                        for k, (own, random) in enumerate(
                            zip(each["paper"]["at"], each["random"]["at"], strict=True), 1
                        )
                    }
                    for name, each in found["paper"]["datasets"].items()
                }
                figures.heatmap(axis, series, "", 0.4, signed=True)
            made.append(drawn)
    text = "Table 2, extended. The paper's protocol builds the profiles from the very data that judges them."
    return Section("Do the profiles choose well?", text, made, tables)


def _runs(summary: Summary) -> Section:
    rows = [
        [
            f"{dataset}, {label(model)}",
            _cell(summary["accuracy"][dataset][model]),
            f"{run['uncertain']:.0%}",
            f"{run['unusable_chains']:.0%}",
            ", ".join(f"{name} {count}" for name, count in run["undefined"].items() if count),
        ]
        for dataset, runs in summary["runs"].items()
        for model, run in runs.items()
    ]
    header = ["Data set and model", "Accuracy", "Uncertain", "Chains unusable", "Questions with a metric undefined"]
    text = "; ".join(f"{name.replace('_', ' ')} {value}" for name, value in summary["protocol"].items())
    return Section(
        "What was run",
        f"{text.capitalize()}. AU from {', '.join(map(str, summary['embedders']))}.",
        tables=[Table("Runs", header, rows)],
    )
