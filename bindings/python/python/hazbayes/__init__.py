"""Bayesian survival regression: Box-Cox hazards, and effects that change with time.

Example:
    >>> import hazbayes
    >>> fit = hazbayes.fit(hazbayes.example("channing"), "Surv(entry, exit, death) ~ sex")
    >>> list(fit.summary().index)
    ['sex[male]']
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION, InputError
from ._notes import ConvergenceWarning, NoteWarning
from ._options import CheckOptions, FitOptions, PredictOptions
from ._plot import Plot

__version__ = VERSION
__all__ = [
    "CheckOptions",
    "Checks",
    "ConvergenceWarning",
    "Fit",
    "FitOptions",
    "InputError",
    "NoteWarning",
    "Plot",
    "Pooled",
    "PredictOptions",
    "compare",
    "example",
    "fit",
    "load",
    "pool",
]

if TYPE_CHECKING:
    from ._api import compare, example, fit, load, pool
    from ._checks import Checks
    from ._fit import Fit
    from ._pooled import Pooled
else:
    # These names wait until they are used, so that the command starts without importing pandas.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("._checks" if name == "Checks" else "._api", __name__), name)

    def __dir__():
        return [*__all__, "__version__"]
