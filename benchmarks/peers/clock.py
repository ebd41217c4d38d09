"""How the peers' paths are timed: as howsure's are, in `paths.py`."""

import json
import resource
import statistics
import sys
import time


def time_calls(work):
    """Standard input has a list of rows for each call. The first call only warms up."""
    seconds = []
    for rows in json.load(sys.stdin):
        start = time.perf_counter()
        work(rows)
        seconds.append(time.perf_counter() - start)
    print(json.dumps([statistics.median(seconds[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))
