"""`fit` on the quality suite: 50/50 splits by question, measured on the half that it did not see."""

from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from common import QUALITY_SUITE, header, line, parser
from labelled import examples, fit
from threadpoolctl import threadpool_limits

from howsure.calibration.certifying import replayed
from howsure.core.errors import InputError
from howsure.evaluation.ranking import Ranking

# Name: the similarity, the aggregator, and the most labelled questions.
WAYS = {
    "default": ("answer", "auto", None),
    "mean Jaccard, unfitted": ("jaccard", "unfitted", None),
    "Bayesian on Jaccard": ("jaccard", "bayes", None),
    "forest on Jaccard": ("jaccard", "forest", None),
    "mean answer similarity, unfitted": ("answer", "unfitted", None),
    "platt": ("answer", "platt", None),
    "views": ("answer", "views", None),
    **{f"default, {count} questions": ("answer", "auto", count) for count in (25, 50, 100, 200)},
}
COLUMNS = ("AUROC", "ACE", "Chosen: AUROC", "Chosen: ACE", "ACE floor", "Chosen: ACE floor")


def measure(calibration, test, random):
    samples, chosen = [], []
    for example in test:
        distinct = []
        if example.comparison.answers:
            distinct = replayed(calibration, example) if calibration else example.agreement.round(12)
            if example.labelled[best := distinct.argmax()]:
                chosen.append((distinct[best], example.is_right(best)))
        scores, luck = example.comparison.per_sample(distinct), random.random()
        samples += [(c, y, luck < c) for c, y in zip(scores, example.labels, strict=True) if y is not None]
    (c, y, simulated), (top, top_y) = np.array(samples).T, np.array(chosen).T
    over_samples, over_chosen = Ranking(c, y).figures(), Ranking(top, top_y).figures()
    # The ACE that these very confidences would show on so few questions, were they the true chances.
    floors = [Ranking(c, simulated).figures()["ace"], Ranking(top, random.random(len(top)) < top).figures()["ace"]]
    figures = [over_samples["auroc"], over_samples["ace"], over_chosen["auroc"], over_chosen["ace"], *floors]
    return np.array(figures, float)


def one_file(data, ways, splits, name):
    threadpool_limits(1)
    sets = {similarity: examples(data, name, similarity) for similarity in {WAYS[way][0] for way in ways}}
    figures, picked = defaultdict(list), Counter()
    for split in range(splits):
        for way in ways:
            similarity, aggregator, most = WAYS[way]
            random = np.random.default_rng(split)
            shuffled = [sets[similarity][at] for at in random.permutation(len(sets[similarity]))]
            train, test = shuffled[: len(shuffled) // 2][:most], shuffled[len(shuffled) // 2 :]
            try:
                calibration = None if aggregator == "unfitted" else fit(train, aggregator=aggregator)
            except InputError:
                # So few questions can all be right, and `fit` then refuses.
                continue
            picked.update([calibration.method] if way == "default" else [])
            figures[way].append(measure(calibration, test, random))
    return {way: np.nanmean(rows, axis=0) for way, rows in figures.items()}, picked


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--ways", nargs="+", default=list(WAYS), choices=list(WAYS))
    arguments.add_argument("--splits", type=int, default=5)
    args = arguments.parse_args()
    with ProcessPoolExecutor() as pool:
        files = list(pool.map(partial(one_file, args.data, args.ways, args.splits), QUALITY_SUITE))
    header(args.ways[0], *COLUMNS, "Picked")
    for name, (figures, picked) in zip(QUALITY_SUITE, files, strict=True):
        line(name, *figures[args.ways[0]], ", ".join(f"{method} {n}" for method, n in picked.most_common()))
    header("Mean of the files", *COLUMNS)
    for way in args.ways:
        line(way, *np.mean([figures[way] for figures, _ in files], axis=0))


if __name__ == "__main__":
    main()
