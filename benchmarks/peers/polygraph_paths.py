"""Runs in LM-Polygraph's environment: the time and memory of one piece of work."""

import sys

import torch
from clock import time_calls
from lm_polygraph import WhiteboxModel, estimate_uncertainty
from lm_polygraph.estimators import DegMat, Eccentricity, EigValLaplacian, LexicalSimilarity
from lm_polygraph.utils.generation_parameters import GenerationParameters
from transformers import AutoModelForCausalLM, AutoTokenizer

if sys.argv[1] == "ask":
    name = sys.argv[2]
    network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16, attn_implementation="eager")
    settings = GenerationParameters(max_new_tokens=24)
    model = WhiteboxModel(network, AutoTokenizer.from_pretrained(name), name, "CausalLM", settings, instruct=True)
    time_calls(lambda rows: [estimate_uncertainty(model, LexicalSimilarity("rougeL"), row["question"]) for row in rows])
else:
    chosen = {
        "jaccard": [DegMat("Jaccard_score")],
        "rougeL": [LexicalSimilarity("rougeL")],
        "graph": [each("Jaccard_score") for each in (DegMat, EigValLaplacian, Eccentricity)],
    }[sys.argv[1]]
    time_calls(lambda rows: [estimator({"sample_texts": [row["samples"] for row in rows]}) for estimator in chosen])
