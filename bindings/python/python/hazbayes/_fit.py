"""A fitted model."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _draws, _native, _predictions, _tidy
from ._checks import Checks
from ._frames import Data, to_frame
from ._notes import warn
from ._options import CheckOptions, PredictOptions, to_json
from ._plot import Plot

STATISTICS = ["mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail", "mcse"]


class Fit:
    """A fitted model, from `hazbayes.fit` or `hazbayes.load`. Printing it gives its summary."""

    def __init__(self, native: _native.Fit, index: pd.Index[Any] | None = None) -> None:
        """Wrap the library's fit, to the rows with these labels."""
        self._index = pd.RangeIndex(0) if index is None else index
        self._native = native
        self._summary = self.to_dict()

    @property
    def formula(self) -> str:
        """The formula."""
        return str(self._summary["formula"])

    @property
    def converged(self) -> bool:
        """Whether every quantity meets its convergence check."""
        return bool(self._summary["converged"])

    @property
    def notes(self) -> list[str]:
        """What to know when reading the results, such as which rows were dropped."""
        return list(self._summary["notes"])

    @property
    def cuts(self) -> list[float]:
        """The interior cuts of the time grid; with several kinds of event, see `transitions`."""
        return list(self._summary.get("cuts", []))

    @property
    def states(self) -> list[str]:
        """With several kinds of event, the states; the first is where subjects start."""
        return list(self._summary.get("states", []))

    @property
    def transitions(self) -> pd.DataFrame:
        """With several kinds of event: `from`, `to`, `count`, `at_risk` and the grid's `cuts`."""
        columns = ["from", "to", "count", "at_risk", "cuts"]
        return pd.DataFrame(self._summary.get("transitions", []), columns=columns)

    @property
    def gamma(self) -> dict[str, Any] | None:
        """The posterior of the Box-Cox power, if it was estimated."""
        return self.to_dict().get("gamma")

    @property
    def criteria(self) -> dict[str, Any] | None:
        """LPML, DIC, WAIC and PSIS-LOO, if the fit was made with `criteria=True`."""
        return self.to_dict().get("criteria")

    @property
    def plot_names(self) -> list[str]:
        """The names that `plot` takes for this fit."""
        return self._native.plot_names()

    def to_dict(self) -> dict[str, Any]:
        """Give the whole summary, as the command's `--json` does."""
        return dict(json.loads(self._native.summary_json()))

    def summary(self, level: float | None = None) -> pd.DataFrame:
        """Summarise each constant coefficient, by name; for the others see `curves`.

        The columns are `mean`, `sd`, `lower` and `upper` (the credible interval), `rhat`,
        `ess_bulk`, `ess_tail` and `mcse` (the Monte Carlo standard error of the mean).
        """
        records = _tidy.labelled(self._at(level)["coefficients"])
        rows = pd.DataFrame(records, columns=["name", *STATISTICS])
        return rows.set_index("name").astype(float)

    def _at(self, level: float | None) -> dict[str, Any]:
        return self._summary if level is None else self._summarise(level=level)

    def _summarise(self, **options: object) -> dict[str, Any]:
        return dict(json.loads(_native.summarise(self._native, to_json(options))))

    def tidy(self, level: float | None = None, *, exponentiate: bool = False) -> pd.DataFrame:
        """Give the constant coefficients, or their hazard ratios, with the columns of R's broom."""
        return _tidy.tidy(self._at(level)["coefficients"], exponentiate=exponentiate)

    def glance(self) -> pd.DataFrame:
        """Describe the fit in one row, with its criteria if it has them."""
        summary, model, criteria = self._summary, self._summary["model"], self.criteria or {}
        row = {"nobs": summary["rows"], "nevent": summary["events"], "converged": self.converged}
        row["draws"] = model["chains"] * model["draws"]
        row |= {name: criteria.get(name, np.nan) for name in ("elpd_loo", "lpml", "waic", "dic")}
        return pd.DataFrame([row])

    def hypothesis(self, *statements: str) -> pd.DataFrame:
        """Give the `probability` of statements such as `"exp(arm) < 0.8"`, with its `mcse`."""
        return _tidy.hypotheses(self._summarise(hypothesis=statements))

    def curves(self, level: float | None = None) -> pd.DataFrame:
        """Summarise each effect that changes with time, by name and interval (from 1).

        Beside the columns of `summary` are the interval's `start` and `end`, and
        `jump_probability`, the probability of a jump at its start.
        """
        columns = ["name", "interval", "start", "end", *STATISTICS, "jump_probability"]
        rows = [
            (curve["name"], k + 1, *edges[k : k + 2], *(curve[s][k] for s in STATISTICS), jump)
            for curve in _tidy.labelled(self._at(level)["curves"])
            for edges in [[0.0, *curve.get("cuts", self.cuts), np.inf]]
            for k, jump in enumerate([np.nan, *curve["jump_probability"]])
        ]
        return pd.DataFrame(rows, columns=columns).set_index(["name", "interval"]).astype(float)

    def smooths(self, level: float | None = None) -> pd.DataFrame:
        """Give each `s(x)` by name and `x`: its `mean`, `lower` and `upper`."""
        columns = ["x", "mean", "lower", "upper"]
        rows = [
            (smooth["name"], *point)
            for smooth in _tidy.labelled(self._at(level)["smooths"])
            for point in zip(*(smooth[column] for column in columns), strict=True)
        ]
        return pd.DataFrame(rows, columns=["name", *columns]).set_index(["name", "x"]).astype(float)

    def groups(self, level: float | None = None) -> pd.DataFrame:
        """Summarise the SD of each group effect, by name and term, as `summary` does."""
        rows = [{**group, **group["sd"]} for group in _tidy.labelled(self._at(level)["groups"])]
        frame = pd.DataFrame(rows, columns=["name", "term", *STATISTICS])
        return frame.set_index(["name", "term"]).astype(float)

    def group_effects(self, level: float | None = None) -> pd.DataFrame:
        """Give each level's effect on the log hazard, by name, term and level."""
        index, columns = ["name", "term", "level"], ["mean", "sd", "lower", "upper"]
        rows = [
            (group["name"], group["term"], effect["name"], *(effect[c] for c in columns))
            for group in _tidy.labelled(self._at(level)["groups"])
            for effect in group["levels"]
        ]
        return pd.DataFrame(rows, columns=index + columns).set_index(index).astype(float)

    def draws(self, *, named: bool = False) -> pd.DataFrame:
        """Give every draw, with the columns of the command's `--draws-csv`.

        Args:
            named: Whether coefficients go by their own names, as in `age`, and not by `beta[1]`.
        """
        draws = self._native.draws()
        names = self._native.draw_labels() if named else [draw[0] for draw in draws]
        columns = zip(names, (draw[3] for draw in draws), strict=True)
        return _draws.with_places(columns, self._summary["model"]["chains"])

    def log_lik(self) -> NDArray[np.float64]:
        """Give the log-likelihood, with a row for each draw and a column for each subject."""
        model = self._summary["model"]
        values = np.frombuffer(_native.log_lik(self._native))
        return values.reshape(-1, model["chains"] * model["draws"]).T

    def check(self, data: Data | None = None, **options: Unpack[CheckOptions]) -> Checks:
        """Measure how well the fit describes `data`, by default those that it was fitted to.

        Args:
            data: The response and the covariates, under the names that the fit used.
            **options: As for the command's `check`; see `CheckOptions`.
        """
        checks = self._check(data, options, plots=True)
        warn(checks.notes)
        return checks

    def _check(self, data: Data | None, options: Mapping[str, object], *, plots: bool) -> Checks:
        frame = None if data is None else to_frame(data)
        checked = _native.check(self._native, frame, to_json(options), plots)
        return Checks(checked, self._index if frame is None else frame.index)

    def residuals(
        self, type: Literal["martingale", "deviance"] = "martingale", data: Data | None = None
    ) -> pd.Series[float]:
        """Give each row's residual under its label, by default for the rows that were fitted."""
        return self._by_row(type, data)

    def fitted(
        self, type: Literal["risk", "expected"] = "risk", data: Data | None = None
    ) -> pd.Series[float]:
        """Give each row's centred log risk (its linear predictor), or its expected events."""
        return self._by_row(type, data)

    def _by_row(self, column: str, data: Data | None) -> pd.Series[float]:
        rows = self._check(data, {}, plots=False).residuals
        return (rows.set_index("transition", append=True) if self.states else rows)[column]

    def to_arviz(self) -> Any:
        """Give the draws to ArviZ: an `InferenceData`, or from ArviZ 1.0 on a `DataTree`.

        Constant effects are `beta`, by `term`; curves are `beta_t`, by `curve` and `interval`.
        Groups' SDs are `sd`, by `group`, and their levels' effects are `b`, by `level`.
        With several kinds of event, each quantity stands alone, named as in `draws(named=True)`.
        """
        if self.states:
            return _draws.to_arviz_by_name(self._native, self._summary["model"]["chains"])
        return _draws.to_arviz(self._native, self._summary)

    def predict(self, data: Data | None = None, **options: Unpack[PredictOptions]) -> pd.DataFrame:
        """Predict survival, or another `type`, for each row of `data` at each of `times`.

        Args:
            data: The subjects. Not needed when `set` gives every column that the model uses.
            **options: As for the command's `predict`; see `PredictOptions`.

        Returns:
            One row for each subject and time, under the subject's label in `data`. `mean` is the
            posterior mean, or the posterior median for medians and ratios; `lower` and `upper`
            bound the credible interval. A median that is not reached is infinite. With several
            kinds of event there is a row for each `state` too, by default with its probability.

        Raises:
            InputError: An option is not valid, or a value is missing or was not seen in the fit.
        """
        table = _predictions.estimates([(self._native, data)], options)
        warn(table.attrs["notes"])
        return table

    def predict_draws(
        self, data: Data | None = None, **options: Unpack[PredictOptions]
    ) -> pd.DataFrame:
        """Give every draw of the same predictions, a column for each, in the rows of `draws`."""
        table = _predictions.draws([(self._native, data)], options)
        warn(table.attrs["notes"])
        return table

    def plot(
        self, name: str | None = None, data: Data | None = None, *, given: float | None = None
    ) -> Plot:
        """Draw one of the report's plots.

        Args:
            name: One of `plot_names`; by default `survival`, or `states`.
            data: For `survival` and `hazard`, up to 12 subjects in place of typical ones.
            given: For `survival` and `observed`, the time to which survival is taken as given.
        """
        name = name or ("states" if self.states else "survival")
        return Plot(name, *self._native.plot(name, None if data is None else to_frame(data), given))

    def report(self, path: str | PathLike[str], *, given: float | None = None) -> None:
        """Write the summary, every plot and a methods paragraph as one offline HTML page."""
        _native.write(path, self._native.report_html(given).encode())

    def methods(self) -> str:
        """Word what was done, for the methods section of a paper."""
        return self._native.methods()

    def save(self, path: str | PathLike[str]) -> None:
        """Save the fit, without its data, for `hazbayes.load`, R or the command."""
        _native.write(path, self._native.to_bytes())

    def __reduce__(self) -> tuple[Callable[[str, bytes], Fit], tuple[str, bytes]]:
        """Pickle in the saved format, which later releases can read."""
        return from_bytes, ("the pickled fit", self._native.to_bytes())

    def __repr__(self) -> str:
        """Give the summary that the command prints."""
        return self._native.summary_text().rstrip()

    def _repr_html_(self) -> str:
        return self._native.summary_html()


def from_bytes(source: str, content: bytes) -> Fit:
    """Read a saved fit; `source` names it in messages. Pickles refer to this by name."""
    return Fit(_native.Fit.from_bytes(source, content))
