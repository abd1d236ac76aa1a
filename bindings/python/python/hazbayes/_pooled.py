"""Fits to multiply imputed data, pooled by stacking their draws."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from . import _native, _predictions, _tidy
from ._fit import Fit
from ._frames import Data
from ._notes import warn
from ._options import PredictOptions, to_json

STATISTICS = ["mean", "sd", "lower", "upper", "missing_information", "mcse"]


class Pooled:
    """The result of `hazbayes.pool`. Printing it gives its summary."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        """Pool fits of one model, one for each imputed data set."""
        self.fits = list(fits)
        if not all(isinstance(fit, Fit) for fit in self.fits):
            raise TypeError("only fits from hazbayes.fit or hazbayes.load can be pooled")
        self._json, self._text, self._draws = self._pool()

    def _pool(self, **options: object) -> tuple[str, str, list[bytearray]]:
        return _native.pool([fit._native for fit in self.fits], to_json(options))

    def to_dict(self) -> dict[str, Any]:
        """Give the whole summary, as the command's `pool --json` does."""
        return dict(json.loads(self._json))

    def summary(self, level: float | None = None) -> pd.DataFrame:
        """Summarise each constant coefficient, by name."""
        terms = json.loads(self._pool(level=level)[0])["coefficients"]
        return pd.DataFrame(terms, columns=["name", *STATISTICS]).set_index("name").astype(float)

    def tidy(self, level: float | None = None, *, exponentiate: bool = False) -> pd.DataFrame:
        """As `Fit.tidy`."""
        terms = json.loads(self._pool(level=level)[0])["coefficients"]
        return _tidy.tidy(terms, exponentiate=exponentiate)

    def hypothesis(self, *statements: str) -> pd.DataFrame:
        """As `Fit.hypothesis`."""
        return _tidy.hypotheses(json.loads(self._pool(hypothesis=statements)[0]))

    def draws(self) -> pd.DataFrame:
        """Give the stacked draws of the constant coefficients, by name."""
        names = [term["name"] for term in self.to_dict()["coefficients"]]
        return pd.DataFrame(dict(zip(names, map(np.frombuffer, self._draws), strict=True)))

    def predict(
        self, data: "Data | Sequence[Data] | None" = None, **options: Unpack[PredictOptions]
    ) -> pd.DataFrame:
        """As `Fit.predict`. `data` may be a list that gives each fit its own imputed data."""
        table = _predictions.estimates(self._requests(data), options)
        warn(table.attrs["notes"])
        return table

    def predict_draws(
        self, data: "Data | Sequence[Data] | None" = None, **options: Unpack[PredictOptions]
    ) -> pd.DataFrame:
        """As `Fit.predict_draws`, with each imputation as one chain."""
        table = _predictions.draws(self._requests(data), options)
        warn(table.attrs["notes"])
        return table

    def _requests(self, data: "Data | Sequence[Data] | None") -> _predictions.Requests:
        each = data if isinstance(data, Sequence) else [data] * len(self.fits)
        if len(each) != len(self.fits):
            raise _native.InputError(f"there are {len(each)} data sets for {len(self.fits)} fits")
        return [(fit._native, own) for fit, own in zip(self.fits, each, strict=True)]

    def __repr__(self) -> str:
        """Give the summary that the command prints."""
        return self._text.rstrip()
