"""Runs in UQLM's environment: sample and score the questions on standard input against the server given."""

import asyncio
import json
import sys
import time

from langchain_openai import ChatOpenAI
from uqlm import BlackBoxUQ

questions = json.load(sys.stdin)
llm = ChatOpenAI(model="m", base_url=sys.argv[1], api_key="none", temperature=1)
scorer = BlackBoxUQ(llm=llm, scorers=["exact_match"], use_best=False, sampling_temperature=1)
start = time.perf_counter()
# Its own answer and 11 more make 12 samples.
result = asyncio.run(scorer.generate_and_score(questions, num_responses=11, show_progress_bars=False))
assert len(result.data["responses"]) == len(questions)
print(time.perf_counter() - start)
