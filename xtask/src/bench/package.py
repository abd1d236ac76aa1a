"""Times the Python package on data.csv. Usage: python package.py FORMULA."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

import hazbayes


@contextmanager
def timed(verb: str) -> Iterator[None]:
    """Print the processor and elapsed seconds of a block."""
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    print(f"{verb},{time.process_time() - cpu:.3f},{time.perf_counter() - wall:.3f}")


data = pd.read_csv("data.csv")
with timed("fit"):
    fit = hazbayes.fit(data, sys.argv[1])
with timed("predict each row at 3 times"):
    fit.predict(data, times=[0.5, 1, 2])
with timed("check"):
    fit.check()
with timed("report"):
    fit.report("report.html")
with timed("save"):
    fit.save("saved.fit")
with timed("load"):
    hazbayes.load("saved.fit")
