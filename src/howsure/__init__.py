"""How sure is a language model? Sample several answers, compare them, and turn agreement into a confidence."""

from howsure.api import ask, ask_many, score, score_many
from howsure.calibration.saved import Calibration, load_calibration
from howsure.cascade import Fallback
from howsure.errors import HowsureError, InputError, MissingExtraError, ModelError
from howsure.estimating import estimate
from howsure.evaluating import evaluate
from howsure.evaluation.report import Evaluation
from howsure.explaining import explain, explain_many
from howsure.fitting import fit
from howsure.jobs import Summary, explain_file, run, score_file
from howsure.labelling import export_sheet
from howsure.metrics import Evidence, Metric, register_metric
from howsure.models import FunctionModel, Model, load_model
from howsure.models.threads import awaitable as _awaitable
from howsure.profiles.advice import Advice
from howsure.records import Sample, Usage
from howsure.reporting import Report, report
from howsure.results import Alternative, Result
from howsure.selecting import select
from howsure.similarity import Similarity
from howsure.sources.explanation import Explanation
from howsure.studying import Study, estimate_study, study
from howsure.templates import export_prompts

ask_async = _awaitable(ask)
ask_many_async = _awaitable(ask_many)
explain_async = _awaitable(explain)
run_async = _awaitable(run)
score_async = _awaitable(score)

__all__ = [
    "Advice",
    "Alternative",
    "Calibration",
    "Evaluation",
    "Evidence",
    "Explanation",
    "Fallback",
    "FunctionModel",
    "HowsureError",
    "InputError",
    "Metric",
    "MissingExtraError",
    "Model",
    "ModelError",
    "Report",
    "Result",
    "Sample",
    "Similarity",
    "Study",
    "Summary",
    "Usage",
    "ask",
    "ask_async",
    "ask_many",
    "ask_many_async",
    "estimate",
    "estimate_study",
    "evaluate",
    "explain",
    "explain_async",
    "explain_file",
    "explain_many",
    "export_prompts",
    "export_sheet",
    "fit",
    "load_calibration",
    "load_model",
    "register_metric",
    "report",
    "run",
    "run_async",
    "score",
    "score_async",
    "score_file",
    "score_many",
    "select",
    "study",
]
