"""An estimator for scikit-learn's cross-validation, searches and pipelines."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _api, _native
from ._notes import NoteWarning
from ._options import FitOptions

RESPONSE = [".entry", ".exit", ".event"]


class SurvivalEstimator(BaseEstimator):  # type: ignore[misc]
    """A hazbayes model, scored by its concordance.

    `X` is a data frame, or an array whose columns are then called `x0`, `x1` and so on. `y` has the
    columns time and event, or entry, exit and event. In a structured array, as scikit-survival
    makes, the boolean field is the event wherever it stands.

    Args:
        formula: The terms, as in `"age + s(dose)"`; by default every column. A whole formula takes
            its response from `X`, and needs no `y`.
        gamma: As for `hazbayes.fit`.
        effects: As for `hazbayes.fit`.
        coef_prior: As for `hazbayes.fit`.
        seed: As for `hazbayes.fit`.
        options: Any other keywords of `hazbayes.fit`.

    Attributes:
        fit_: The `hazbayes.Fit`.
    """

    def __init__(
        self,
        formula: str | None = None,
        *,
        gamma: float | Literal["estimate"] = 0.0,
        effects: Literal["constant", "varying", "dynamic"] = "constant",
        coef_prior: str = "scaled",
        seed: int = 1,
        options: Mapping[str, object] | None = None,
    ) -> None:
        """Keep the parameters as they are, as scikit-learn's `clone` needs."""
        self.formula = formula
        self.gamma = gamma
        self.effects = effects
        self.coef_prior = coef_prior
        self.seed = seed
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model."""
        covariates = _covariates(X)
        terms = [_native.quote_name(name) for name in covariates.columns]
        formula = self.formula or " + ".join(terms)
        self._needs_y = not formula.lstrip().startswith("Surv")
        data = self._with_response(covariates, y)
        if self._needs_y:
            response = ", ".join(f"`{name}`" for name in RESPONSE if name in data)
            formula = f"Surv({response}) ~ {formula.lstrip('~ ')}"
        options = {name: getattr(self, name) for name in ("gamma", "effects", "coef_prior", "seed")}
        self.fit_ = _api.fit(data, formula, **cast(FitOptions, {**options, **(self.options or {})}))
        self.n_features_in_ = covariates.shape[1]
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Give each row's risk: its cumulative hazard to the middle of the time grid."""
        check_is_fitted(self)
        model = self.fit_.to_dict()["model"]
        inside = [cut for cut in self.fit_.cuts if model["first_entry"] < cut < model["last_time"]]
        middle = float(np.median(inside or [model["last_time"]]))
        with warnings.catch_warnings(action="ignore", category=NoteWarning):
            risks = self.fit_.predict(_covariates(X), type="cumulative-hazard", times=middle)
        return np.asarray(risks["mean"], dtype=np.float64)

    def predict_survival(self, X: Any, times: Iterable[float]) -> NDArray[np.float64]:
        """Give survival, with a row for each row of `X` and a column for each time."""
        check_is_fitted(self)
        survival = self.fit_.predict(_covariates(X), times=times)["mean"]
        return np.asarray(survival, dtype=np.float64).reshape(len(X), -1)

    def score(self, X: Any, y: Any = None) -> float:
        """Give Harrell's concordance on these data."""
        check_is_fitted(self)
        checks = self.fit_._check(self._with_response(_covariates(X), y), {}, plots=False)
        if checks.concordance is None:
            raise _native.InputError(" ".join(n for n in checks.notes if "no concordance" in n))
        return checks.concordance["mean"]

    def _with_response(self, covariates: pd.DataFrame, y: Any) -> pd.DataFrame:
        if not self._needs_y:
            return covariates
        if y is None:
            raise _native.InputError("give `y`, or a formula that starts with its response")
        response = pd.DataFrame(y)
        columns = [response.iloc[:, j].to_numpy() for j in range(response.shape[1])]
        if len(columns) not in (2, 3):
            raise _native.InputError(
                "`y` needs the columns time and event, or entry, exit and event"
            )
        columns.sort(key=lambda column: column.dtype == bool)
        return covariates.assign(**dict(zip(RESPONSE[-len(columns) :], columns, strict=True)))


def _covariates(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.rename(columns=str)
    if hasattr(X, "columns"):
        return pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
    return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).add_prefix("x")
