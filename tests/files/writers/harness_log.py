"""Runs in the tools' environment: has lm-evaluation-harness write a samples log to the folder given."""

import sys

from datasets import Dataset, DatasetDict
from lm_eval import simple_evaluate
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker

DOCUMENTS = [{"text": "Peru?", "city": "Lima"}, {"text": "Norway?", "city": "Oslo"}]


class Scripted(LM):
    loglikelihood = loglikelihood_rolling = None

    def generate_until(self, requests):
        replies = {"Peru?": iter(["Lima", "Cusco", "Lima"]), "Norway?": iter(["Oslo"] * 3)}
        return [next(replies[request.args[0]]) for request in requests]


task = {
    "task": "capitals",
    "custom_dataset": lambda **_: DatasetDict(test=Dataset.from_list(DOCUMENTS)),
    "test_split": "test",
    "output_type": "generate_until",
    "doc_to_text": "text",
    "doc_to_target": "city",
    "repeats": 3,
    "metric_list": [{"metric": "exact_match"}],
    "filter_list": [{"name": name, "filter": [{"function": "take_first"}]} for name in ("one", "two")],
}
tracker = EvaluationTracker(output_path=sys.argv[1])
results = simple_evaluate(
    Scripted(), tasks=[task], evaluation_tracker=tracker, bootstrap_iters=0, torch_random_seed=None
)
samples = results.pop("samples")
tracker.save_results_aggregated(results, samples)
tracker.save_results_samples("capitals", samples["capitals"])
