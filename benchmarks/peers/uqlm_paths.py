"""Runs in UQLM's environment: the time and memory of one scorer."""

import sys

from clock import time_calls
from uqlm import BlackBoxUQ

scorer = BlackBoxUQ(
    scorers=[{"exact": "exact_match", "embedding": "cosine_sim"}[sys.argv[1]]], use_best=False, device="cpu"
)
time_calls(
    lambda rows: scorer.score(
        [row["samples"][0] for row in rows], [row["samples"][1:] for row in rows], show_progress_bars=False
    )
)
