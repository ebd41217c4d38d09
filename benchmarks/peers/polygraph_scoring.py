"""Runs in LM-Polygraph's environment: lists of samples on standard input; scores and seconds out."""

import json
import sys
import time

from lm_polygraph.estimators import DegMat, LexicalSimilarity

estimator = LexicalSimilarity("rougeL") if sys.argv[1] == "rougeL" else DegMat("Jaccard_score")
samples = json.load(sys.stdin)
estimator({"sample_texts": samples[:1]})
start = time.perf_counter()
scores = estimator({"sample_texts": samples})
print(json.dumps({"seconds": time.perf_counter() - start, "scores": scores.tolist()}))
