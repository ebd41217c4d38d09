"""Named uncertainty metrics, each a small function over shared evidence."""

from collections.abc import Sequence

from howsure.core.errors import InputError, one_of
from howsure.core.sampling import SamplingOptions
from howsure.metrics import diversity, likelihood, probes
from howsure.metrics.base import Metric, Need
from howsure.metrics.evidence import Counts, Evidence

MetricsLike = str | Metric | Sequence[str | Metric]

_LOGPROBS: tuple[Need, ...] = ("logprobs",)
_ALL_PAIRS = "NLI on all pairs"
_CLASSES = "NLI to form classes"

# fmt: off
_SHIPPED = (
    Metric("npe", likelihood.npe, "doubt", _LOGPROBS, "Mean surprise of a sample"),
    Metric("lnpe", likelihood.lnpe, "doubt", _LOGPROBS, "Mean surprise of a sample's tokens"),
    Metric("semantic_entropy", likelihood.semantic_entropy, "doubt", _LOGPROBS,
           "Entropy of meanings, weighted by likelihood", stand_in="discrete_entropy"),
    Metric("vc_neg", probes.vc_neg, "doubt", ["model"], "The confidence that the model states, negated", "{} calls",
           probes.rating_calls),
    Metric("ptrue_comp", probes.ptrue_comp, "doubt", ["model", "top_logprobs"],
           "The model's chance of calling its answer false", "{} one-token calls", probes.rating_calls,
           stand_in="ptrue_votes"),
    Metric("lexical_similarity", diversity.lexical_similarity, "doubt", (), "1 less the mean ROUGE-L of all pairs"),
    Metric("spuq_comp", probes.spuq_comp, "doubt", ["model"], "How far rewording moves the answer", "{} calls or more",
           probes.spuq_calls),
    Metric("ipt_chains", probes.ipt_chains, "doubt", ["model", "logprobs"],
           "IPT-EU: dependence on the answers shown, in chains", "{} calls", probes.chain_calls,
           stand_in="ipt_chains_text"),
    Metric("ipt_pairs", probes.ipt_pairs, "doubt", ["model", "scoring"], "IPT-EU: the same, in scored pairs",
           "K(K+1) scorings, for K meanings", probes.pair_calls),
    Metric("ipt_chains_text", probes.ipt_chains_text, "doubt", ["model"], "IPT-EU in chains, by frequency", "{} calls",
           probes.chain_calls),
    Metric("ptrue_votes", probes.ptrue_votes, "doubt", ["model"], "The share of votes for False", "{} calls",
           probes.rating_calls),
    Metric("sequence_probability", likelihood.sequence_probability, "confidence", _LOGPROBS, "Of the whole answer"),
    Metric("sequence_surprise", likelihood.sequence_surprise, "doubt", _LOGPROBS, "Its negative log-probability"),
    Metric("perplexity", likelihood.perplexity, "doubt", _LOGPROBS, "Of the answer"),
    Metric("min_token_probability", likelihood.min_token_probability, "confidence", _LOGPROBS,
           "Of the answer's least likely token"),
    Metric("token_entropy", probes.token_entropy, "doubt", ["model", "top_logprobs"],
           "Mean entropy at each token of the greedy reply", "{} call"),
    Metric("cocoa", likelihood.cocoa, "doubt", _LOGPROBS, "The answer's surprise times its disagreement"),
    Metric("cocoa_mean", likelihood.cocoa_mean, "doubt", _LOGPROBS, "The same, for each token"),
    Metric("sar", likelihood.sar, "doubt", _LOGPROBS, "Surprise, shifted to the tokens and samples that matter",
           "a comparison for each token"),
    Metric("discrete_entropy", diversity.discrete_entropy, "doubt", (), "Entropy of meanings, by count"),
    Metric("miller_madow_entropy", diversity.miller_madow_entropy, "doubt", (), "The same, less its bias"),
    Metric("chao_shen_entropy", diversity.chao_shen_entropy, "doubt", (), "The same, allowing for unseen meanings"),
    Metric("degree", diversity.degree, "doubt", (), "1 less the mean of the similarity graph"),
    Metric("eigenvalue_sum", diversity.eigenvalue_sum, "doubt", (), "A soft count of meanings"),
    Metric("eccentricity", diversity.eccentricity, "doubt", (), "Spread in the graph's spectral embedding"),
    Metric("semantic_entropy_nli", likelihood.semantic_entropy_nli, "doubt", ["logprobs", "nli"],
           "Semantic entropy, by entailment both ways", _CLASSES, stand_in="discrete_entropy_nli"),
    Metric("discrete_entropy_nli", diversity.discrete_entropy_nli, "doubt", ["nli"], "The same, by count", _CLASSES),
    Metric("kernel_entropy", diversity.kernel_entropy, "doubt", ["nli"], "Kernel language entropy", _ALL_PAIRS),
    Metric("semantic_density", diversity.semantic_density, "confidence", ["logprobs", "nli"],
           "Likelihood near the leading answer", "NLI on one row"),
    Metric("luq", diversity.luq, "doubt", ["nli"], "How little the samples support each other's sentences",
           "NLI on each sentence and sample"),
)
# fmt: on

METRICS = {metric.name: metric for metric in _SHIPPED}
PRESETS = {
    "paper": [
        "npe",
        "lnpe",
        "semantic_entropy",
        "vc_neg",
        "ptrue_comp",
        "lexical_similarity",
        "spuq_comp",
        "ipt_chains",
    ],
    "free": [name for name, metric in METRICS.items() if metric.is_free],
    "all": list(METRICS),
}
PAPER_SAMPLING: SamplingOptions = {"samples": 32, "temperatures": 1.0}


def register_metric(metric: Metric) -> None:
    """Make a metric of your own known by its name, as a calibration that uses it needs.

    >>> howsure.register_metric(howsure.Metric("longest", lambda evidence: max(len(a.text) for a in evidence.answers)))
    >>> howsure.score(["Lima", "Quito"], metrics="longest").metrics
    {'longest': 5.0}
    """
    if metric.name in PRESETS or METRICS.get(metric.name) in _SHIPPED:
        raise InputError(f"howsure has its own {metric.name}: choose another name.")
    METRICS[metric.name] = metric


def listed(metrics: MetricsLike | None) -> list[str | Metric]:
    """Names in their one spelling. A text may hold several, with commas."""
    found: list[str | Metric] = []
    for item in [metrics] if isinstance(metrics, str | Metric) else metrics or ():
        if not isinstance(item, str | Metric):
            raise InputError("A metric must be a name, or a howsure.Metric(name, function).")
        parts = item.replace(",", " ").split() if isinstance(item, str) else ()
        found += (
            [item] if isinstance(item, Metric) else [one_of("metric", part, (*PRESETS, *METRICS)) for part in parts]
        )
    return found


def names_in(metrics: MetricsLike | None) -> set[str]:
    """Those that were asked for by name, and not through a preset."""
    return {item if isinstance(item, str) else item.name for item in listed(metrics)} - PRESETS.keys()


def expanded(metrics: MetricsLike | None) -> list[Metric]:
    names = [
        name for item in listed(metrics) for name in ([item] if isinstance(item, Metric) else PRESETS.get(item, [item]))
    ]
    found = (name if isinstance(name, Metric) else METRICS[name] for name in names)
    return list({metric.name: metric for metric in found}.values())


__all__ = ["METRICS", "PRESETS", "Counts", "Evidence", "Metric", "MetricsLike", "register_metric"]
