"""Holds the benchmark's summary against SciPy, on random scores. usage: summary SUMMARISE"""

import csv
import subprocess
import sys

import numpy as np
from scipy import stats

rng = np.random.default_rng(1)
for count, shift in ((3, 0.05), (4, -0.02), (9, 0.0), (30, 0.03), (183, 0.01), (184, -0.02)):
    first = rng.uniform(0.2, 0.8, count)
    second = first + rng.normal(shift, 0.05, count)
    plddt = 100 * second + rng.normal(0, 10, count)
    lines = ["set\tcategory\trun\ttm\tgdt_ts\tlddt\tplddt\tbest_tm\tgain"]
    for run, scores in (("first", first), ("second", second)):
        for tm, sure, other in zip(scores, plddt, first, strict=True):
            lines.append(f"s\tc\t{run}\t{tm}\t{tm}\t{tm}\t{sure}\t{tm}\t{tm - other}")
    table = subprocess.run(sys.argv[1], input="\n".join(lines), text=True, capture_output=True, check=True)
    ours = list(csv.DictReader(table.stdout.splitlines(), delimiter="\t"))[1]
    assert (ours["group"], ours["run"], int(ours["targets"])) == ("all targets", "second", count)
    assert (int(ours["better"]), int(ours["folds"])) == ((second > first).sum(), (second > 0.5).sum())
    assert abs(float(ours["tm"]) - second.mean()) < 6e-4
    assert abs(float(ours["r"]) - stats.pearsonr(plddt, second).statistic) < 6e-3
    assert abs(float(ours["p"]) / stats.ttest_rel(second, first).pvalue - 1) < 0.05, ours
