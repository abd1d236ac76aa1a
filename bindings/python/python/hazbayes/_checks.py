"""How well a fit describes some data."""

from __future__ import annotations

import json
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from . import _native, _tidy
from ._plot import Plot

RESIDUALS = ["martingale", "deviance", "expected", "risk"]


class Checks:
    """The result of `Fit.check`. Printing it gives its tables.

    Attributes:
        concordance: `mean`, `sd`, `lower` and `upper`; `None` if the design does not allow it.
        brier: By time, the score (`mean`) and the same `without_covariates`.
        calibration: By time, `predicted` and `observed` survival, with `lower` and `upper`.
        constant_effect: By name, a `probability` that is small if the effect changes with time.
        residuals: For each row used, under its label: `martingale`, `deviance`, `expected`, `risk`.
        transitions: With several kinds of event, `events`, `expected_events` and `concordance` by
            transition. `calibration` then has a `state`, and `residuals` a `transition`.
        plots: The plots, by name.
        notes: What to know, such as which measures the design does not allow.
    """

    def __init__(self, checked: _native.Checked, index: pd.Index[Any]) -> None:
        """Wrap the library's checks of the rows with these labels."""
        self._checked = checked
        fields = self.to_dict()
        self.concordance: dict[str, float] | None = fields.get("concordance")
        self.brier = _table(fields.get("brier", []), "time", "mean", "without_covariates")
        state = ["state"] if "transitions" in fields else []
        self.calibration = _table(
            fields["calibration"], "time", *state, "predicted", "observed", "lower", "upper"
        )
        effects = _tidy.labelled(fields.get("constant_effect", []))
        self.constant_effect = _table(effects, "name", "probability", "evidence", "change")
        self.transitions = pd.DataFrame(
            [
                {**own, "concordance": (own["concordance"] or {}).get("mean")}
                for own in fields.get("transitions", [])
            ],
            columns=["from", "to", "events", "expected_events", "concordance"],
        )
        numbers = np.frombuffer(checked["residuals"]).reshape(-1, 1 + len(RESIDUALS))
        self.residuals = pd.DataFrame(
            numbers[:, 1:], columns=RESIDUALS, index=index[numbers[:, 0].astype(int) - 1]
        )
        if checked["transitions"]:
            self.residuals.insert(0, "transition", checked["transitions"])
        self.plots = {plot[0]: Plot(*plot) for plot in checked["plots"]}
        self.notes: list[str] = fields["notes"]

    def to_dict(self) -> dict[str, Any]:
        """Give the checks as the command's `--json` does."""
        return dict(json.loads(self._checked["json"]))

    def report(self, path: str | PathLike[str]) -> None:
        """Write the tables and plots as one offline HTML page."""
        _native.write(path, self._checked["html"].encode())

    def __repr__(self) -> str:
        """Give the tables that the command prints."""
        return self._checked["text"].rstrip()


def _table(records: list[dict[str, Any]], key: str, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(records, columns=[key, *columns]).set_index(key)
