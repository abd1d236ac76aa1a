"""Tables under the column names of R's broom."""

from typing import Any

import numpy as np
import pandas as pd

NAMES = {
    "name": "term",
    "mean": "estimate",
    "sd": "std.error",
    "lower": "conf.low",
    "upper": "conf.high",
}


def tidy(coefficients: list[dict[str, Any]], *, exponentiate: bool) -> pd.DataFrame:
    """One row for each constant coefficient."""
    table = pd.DataFrame(coefficients, columns=list(NAMES)).rename(columns=NAMES)
    if exponentiate:
        if not all("hazard_ratio" in term for term in coefficients):
            raise ValueError("only at gamma = 0 is an exponentiated coefficient a hazard ratio")
        scaled = ["estimate", "conf.low", "conf.high"]
        table[scaled] = np.exp(table[scaled].astype(float))
    return table


def hypotheses(summary: dict[str, Any]) -> pd.DataFrame:
    """Each hypothesis's `probability` and `mcse`, by its text."""
    table = pd.DataFrame(summary["hypotheses"], columns=["text", "probability", "mcse"])
    return table.set_index("text").astype(float)
