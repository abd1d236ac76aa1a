"""The package's functions."""

import io
import json
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Unpack

import pandas as pd

from . import _native
from ._fit import Fit, from_bytes
from ._frames import Data, to_frame
from ._notes import ConvergenceWarning, warn
from ._options import FitOptions, to_json
from ._pooled import Pooled


def fit(
    data: Data,
    formula: str,
    *,
    progress: Callable[[int, int], object] | None = None,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fit a model. Other threads run meanwhile, and Ctrl-C stops it.

    Args:
        data: A pandas or polars frame, or a dict of columns. A row that lacks a value which the
            formula needs is dropped, with a `NoteWarning`.
        formula: The response and the terms, as in `"Surv(time, event) ~ age + sex"`.
        progress: Called up to ten times a second with the iterations done and planned.
        **options: As for the command's `fit`, such as `gamma=0.5`, `effects="dynamic"`,
            `criteria=True` or `seed=7`; see `FitOptions`.

    Raises:
        InputError: The data, the formula or an option cannot be used.

    Warns:
        ConvergenceWarning: The chains did not converge.
    """
    frame = to_frame(data)
    fitted = Fit(_native.Fit(frame, formula, to_json(options), progress), frame.index)
    warn(fitted.notes)
    if not fitted.converged:
        warn([fitted.to_dict()["verdict"]], ConvergenceWarning)
    return fitted


def load(path: str | PathLike[str]) -> Fit:
    """Open a fit that was saved from Python, R or the command.

    Raises:
        InputError: The file is cut off, is not a saved fit, or is from a newer release.
    """
    return from_bytes(str(path), Path(path).read_bytes())


def compare(*fits: Fit | Iterable[Fit] | Mapping[str, Fit], **named: Fit) -> pd.DataFrame:
    """Rank fits to the same rows by PSIS-LOO, the best first.

    A loaded or unpickled fit has no data to compute its criteria from, so it must have been made
    with `criteria=True`.

    Args:
        *fits: Fits, a list of them, or a dict of them by name. Unnamed ones are `fit 1` and so on.
        **named: Further fits, by name.

    Returns:
        One row for each fit, by name. `elpd_diff` and `lpml_diff` are differences from the first
        row, and `se_diff` and `lpml_se_diff` their standard errors.

    Raises:
        InputError: The fits are to different data, or one has no criteria.
    """
    entries: list[tuple[str, Fit]] = []
    for given in (*fits, named):
        if isinstance(given, Mapping):
            entries += [(str(name), each) for name, each in given.items()]
        else:
            unnamed = given if isinstance(given, Iterable) else [given]
            entries += [(f"fit {n}", each) for n, each in enumerate(unnamed, len(entries) + 1)]
    for name, each in entries:
        if not isinstance(each, Fit):
            raise TypeError(f"{name} must be a Fit, not {type(each).__name__}")
    ranked = json.loads(_native.compare([(name, each._native) for name, each in entries]))
    warn(ranked["notes"])
    return pd.DataFrame(ranked["models"]).set_index("name")


def pool(fits: Iterable[Fit]) -> Pooled:
    """Pool fits of one model, one for each imputed data set, by stacking their draws.

    Raises:
        InputError: There are fewer than two fits, or their models differ.
    """
    pooled = Pooled(fits)
    warn(pooled.to_dict()["notes"])
    return pooled


def example(name: str) -> pd.DataFrame:
    """Give an example data set: `centres`, `channing`, `cosmesis`, `remission` or `veteran`.

    Its `attrs` hold a `description`, the `credit` and a `formula` that suits it.
    """
    examples = {known: rest for known, *rest in _native.examples()}
    if name not in examples:
        raise _native.InputError(f"there is no example `{name}`; there are: {', '.join(examples)}")
    description, credit, formula, csv = examples[name]
    data = pd.read_csv(io.StringIO(csv))
    data.attrs.update(description=description, credit=credit, formula=formula)
    return data
