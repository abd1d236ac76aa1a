"""Draws as a data frame, and for ArviZ."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from . import _native


def with_places(columns: Iterable[tuple[str, bytearray]], chains: int) -> pd.DataFrame:
    """One row for each draw, after the columns that say where in which chain it was made."""
    values = {name: np.frombuffer(draws) for name, draws in columns}
    place = np.arange(len(next(iter(values.values()))))
    length = len(place) // chains
    counts = {".chain": place // length + 1, ".iteration": place % length + 1, ".draw": place + 1}
    return pd.DataFrame({**counts, **values})


def to_arviz(fit: _native.Fit, summary: dict[str, Any]) -> Any:
    """The draws as labelled arrays, in the container of the ArviZ that is installed."""
    groups: dict[str, list[tuple[list[int], bytearray]]] = {}
    for _, variable, index, values in fit.draws():
        # Curves have one dimension more than constant effects, so they need their own array.
        is_curve = variable == "beta" and len(index) == 2
        groups.setdefault("beta_t" if is_curve else variable, []).append((index, values))

    chains, strata = summary["model"]["chains"], summary["model"]["strata"]
    listed = _listed_variables(summary)
    by_stratum = ["stratum"] if len(strata) > 1 else []
    known_dims = {
        "beta": ["term"],
        "beta_t": ["curve", "interval"],
        "omega": ["curve"],
        "pieces": ["dynamic_curve"],
        "lambda": [*by_stratum, "interval"],
        "baseline_pieces": by_stratum,
    }
    terms = fit.names()
    labels = {"term": terms, "curve": terms, "dynamic_curve": terms, "stratum": strata}
    posterior = {}
    coords: dict[str, list[Any]] = {}
    dims = {variable: known_dims.get(variable, []) for variable in groups}
    for variable, members in groups.items():
        for axis, dim in enumerate(dims[variable]):
            places = sorted({index[axis] for index, _ in members})
            coords[dim] = [labels[dim][place - 1] if dim in labels else place for place in places]
        if variable in listed:
            dim, names = listed[variable]
            dims[variable], coords[dim] = [dim], names
        stacked = np.stack([np.frombuffer(values) for _, values in members], axis=-1)
        shape = [len(coords[dim]) for dim in dims[variable]]
        posterior[variable] = stacked.reshape(chains, -1, *shape)

    return _container(posterior, coords, dims)


def to_arviz_by_name(fit: _native.Fit, chains: int) -> Any:
    """The draws with each quantity as a variable of its own."""
    pairs = zip(fit.draw_labels(), fit.draws(), strict=True)
    posterior = {name: np.frombuffer(draws[3]).reshape(chains, -1) for name, draws in pairs}
    return _container(posterior, {}, {})


def _container(posterior: dict[str, Any], coords: dict[str, Any], dims: dict[str, Any]) -> Any:
    try:
        import arviz
    except ImportError as error:
        raise ImportError("to_arviz needs ArviZ: pip install arviz") from error

    if arviz.__version__.startswith("0."):
        return arviz.from_dict(posterior=posterior, coords=coords, dims=dims)
    return arviz.from_dict({"posterior": posterior}, coords=coords, dims=dims)


def _listed_variables(summary: dict[str, Any]) -> dict[str, tuple[str, list[str]]]:
    """The one dimension of each variable that fills no grid, with its labels in order."""
    groups = [(f"{group['term']} | {group['name']}", group) for group in summary["groups"]]
    # A group's correlations are with the entries just before it, and are drawn by earlier entry.
    pairs = sorted(
        (place - len(group["correlations"]) + index, place)
        for place, (_, group) in enumerate(groups)
        for index in range(len(group["correlations"]))
    )
    levels = [f"{name}[{level['name']}]" for name, group in groups for level in group["levels"]]
    return {
        "smooth_sd": ("smooth", [smooth["name"] for smooth in summary["smooths"]]),
        "sd": ("group", [name for name, _ in groups]),
        "cor": ("pair", [f"{groups[a][1]['term']}, {groups[b][0]}" for a, b in pairs]),
        "b": ("level", levels),
    }
