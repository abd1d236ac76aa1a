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


def labelled(records: list[dict[str, Any]], key: str = "name") -> list[dict[str, Any]]:
    """With several kinds of event, each record named after its transition: `ill -> dead: age`."""
    return [
        {**record, key: f"{record['from']} -> {record['to']}: {record[key]}"}
        if "to" in record
        else record
        for record in records
    ]


def tidy(coefficients: list[dict[str, Any]], *, exponentiate: bool) -> pd.DataFrame:
    """One row for each constant coefficient."""
    table = pd.DataFrame(labelled(coefficients), columns=list(NAMES)).rename(columns=NAMES)
    if exponentiate:
        if not all("hazard_ratio" in term for term in coefficients):
            raise ValueError("only at gamma = 0 is an exponentiated coefficient a hazard ratio")
        scaled = ["estimate", "conf.low", "conf.high"]
        table[scaled] = np.exp(table[scaled].astype(float))
    return table


def hypotheses(summary: dict[str, Any]) -> pd.DataFrame:
    """Each hypothesis's `probability` and `mcse`, by its text."""
    records = labelled(summary["hypotheses"], "text")
    table = pd.DataFrame(records, columns=["text", "probability", "mcse"])
    return table.set_index("text").astype(float)
