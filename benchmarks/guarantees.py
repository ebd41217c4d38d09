"""Does a certified threshold keep its promise, and how much does it still answer?

Each recorded set stands for the population. Each trial certifies on 500 independent draws from it, so the
true error rate of the threshold is its error rate on the whole set.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from common import QUALITY_SUITE, header, line, parser
from labelled import examples, fit
from threadpoolctl import threadpool_limits

from howsure.calibration.certifying import chosen_answers
from howsure.evaluation.ranking import Ranking

LABELS = 500
RATES = (0.1, 0.2)


def one_file(data, trials, name):
    """For each rate: the share of trials that broke it, the mean share answered, and the best in hindsight."""
    threadpool_limits(1)
    population = examples(data, name)
    answering = [example for example in population if example.comparison.answers]
    agreement = np.array([example.agreement.max() for example in answering])
    right = np.array([example.is_right(example.agreement.round(12).argmax()) for example in answering])
    coverage = Ranking(agreement.round(12), right).coverage(len(population))
    random = np.random.default_rng(0)
    figures = []
    for rate in RATES:
        broken, shares = 0, []
        for _ in range(trials):
            fitted = fit([population[at] for at in random.integers(len(population), size=LABELS)], max_error=rate)
            confidences, wrong = chosen_answers(fitted, answering)
            answered = confidences >= (fitted.certificate.threshold or np.inf)
            broken += answered.any() and wrong[answered].mean() > rate
            shares.append(answered.sum() / len(population))
        figures += [
            broken / trials,
            np.mean(shares),
            max((c.answered for c in coverage if c.error <= rate), default=0.0),
        ]
    return figures


def main():
    arguments = parser(__doc__.splitlines()[0])
    arguments.add_argument("--trials", type=int, default=200)
    args = arguments.parse_args()
    # The other two files label only one sample a question, which is often not the chosen one.
    names = [name for name in QUALITY_SUITE if name not in ("nq_gpt35", "hotpotqa_gpt35")]
    with ProcessPoolExecutor() as pool:
        table = np.array(list(pool.map(partial(one_file, args.data, args.trials), names)))
    header("Set", *(f"{rate:.0%}: {what}" for rate in RATES for what in ("broken", "answered", "hindsight")))
    for name, figures in zip(names, table, strict=True):
        line(name, *figures)
    line("**Mean**", *table.mean(axis=0))
    for rate, (_, answered, best) in zip(RATES, table.T.reshape(len(RATES), 3, -1), strict=True):
        ratio, total = (answered[best > 0] / best[best > 0]).mean(), answered.sum() / best.sum()
        print(f"\nAt {rate:.0%}: mean of the sets' ratios to hindsight {ratio:.2f}; ratio of their means {total:.2f}")


if __name__ == "__main__":
    main()
