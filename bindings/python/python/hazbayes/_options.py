"""Keyword options. They have the command's names and meanings, and the library parses them."""

import json
import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Literal, TypedDict


class FitOptions(TypedDict, total=False):
    """The keywords of `hazbayes.fit`; `hazbayes fit --help` explains each."""

    gamma: float | Literal["estimate"]
    effects: Literal["constant", "varying", "dynamic"]
    cuts: Iterable[float] | None
    intervals: int | None
    ties: Literal["auto", "grouped", "exact"]
    constraint: Literal["at-risk", "all"]
    criteria: bool
    level: float
    hypothesis: str | Iterable[str]
    baseline_prior: str
    coef_prior: str
    prior: Mapping[str, str]
    step_prior: str
    a0: float
    pieces_prior: Literal["geometric", "uniform"]
    coef_bounds: Mapping[str, tuple[float, float]]
    baseline_bounds: tuple[float, float]
    conditional_marginal: str | None
    sampler: Literal["auto", "arms"]
    chains: int
    warmup: int | None
    draws: int | None
    thin: int
    seed: int
    threads: int | None
    subset: str | None
    id: str | None
    weights: str | None
    sampling_weights: str | None
    subject_effect: Literal["auto", "none"] | bool
    reference: Mapping[str, object]
    ignore_case: Iterable[str]
    no_event: float | Literal["none"]
    drop_invalid: bool
    censored: str | float | None
    from_: str | None
    absorbing: str | Iterable[str] | None
    transition: Mapping[str, Mapping[str, object]]


class PredictOptions(TypedDict, total=False):
    """The keywords of `Fit.predict`; `hazbayes predict --help` explains each."""

    type: Literal[
        "survival", "hazard", "cumulative-hazard", "rmst", "median", "probability", "time-in-state"
    ]
    from_: str | None
    times: float | Iterable[float] | None
    given: float | None
    id: str | None
    level: float
    standardise: bool
    weights: str | None
    set: Mapping[str, object]
    versus: Mapping[str, object]
    contrast: Literal["difference", "ratio"] | None
    threads: int | None


class CheckOptions(TypedDict, total=False):
    """The keywords of `Fit.check`; `hazbayes check --help` explains each."""

    times: float | Iterable[float] | None
    given: float | None
    level: float
    threads: int | None
    id: str | None
    weights: str | None
    subset: str | None
    no_event: float | Literal["none"]
    drop_invalid: bool


def to_json(options: Mapping[str, object]) -> str:
    """Write options, which may hold NumPy's numbers and any kind of sequence, as JSON."""
    # `from` is one of Python's keywords, so it is spelt `from_`.
    named = {name.removesuffix("_"): value for name, value in options.items()}
    return json.dumps(_plain(named), ensure_ascii=False)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    if isinstance(value, Integral):
        return int(value)
    # JSON has no infinity, but the library reads `inf`.
    return float(value) if isinstance(value, Real) and math.isfinite(value) else str(value)
