"""pandas and polars frames, reduced to the kinds of column that the library takes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._native import InputError

if TYPE_CHECKING:
    import polars as pl

Data: TypeAlias = "pd.DataFrame | pl.DataFrame | Mapping[str, Any]"

# Whole numbers from here on are not all exact as floats, so long ids go as text.
LONGEST_EXACT = 2**53
MICROSECONDS_PER_DAY = 86_400e6


@dataclass
class Numbers:
    """Numbers, where NaN is missing."""

    values: NDArray[np.float64]


@dataclass
class Labels:
    """Codes into labels, where -1 is missing. Unless a factor, they are read as a file's text."""

    labels: list[str]
    codes: NDArray[np.int32]
    is_factor: bool


@dataclass
class Dates:
    """Dates or moments, as days since 1970 in UTC, where NaN is missing."""

    since_1970: NDArray[np.float64]


@dataclass
class Durations:
    """Lengths of time in days, where NaN is missing."""

    days: NDArray[np.float64]


Cells: TypeAlias = Numbers | Labels | Dates | Durations


@dataclass
class Frame:
    """A data frame whose columns are converted only when the library asks for them."""

    names: list[str]
    index: pd.Index[Any]
    cells: Callable[[int], Cells]

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.index)


def to_frame(data: Data) -> Frame:
    """Wrap a user's data."""
    if isinstance(data, Mapping):
        data = pd.DataFrame(dict(data))
    if isinstance(data, pd.DataFrame):
        names = [str(name) for name in data.columns]
        return Frame(names, data.index, lambda j: _from_pandas(data.iloc[:, j]))
    # Whoever has a polars frame has already imported polars.
    if "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame):
        index = pd.RangeIndex(data.height)
        return Frame(data.columns, index, lambda j: _from_polars(data.to_series(j)))
    raise TypeError(
        "the data must be a pandas or polars DataFrame, or a dict of columns, "
        f"not {type(data).__name__}"
    )


def _from_pandas(column: pd.Series[Any]) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _labels(column.cat.categories.tolist(), column.cat.codes, is_factor=True)
    if column.dtype == object:
        column = column.infer_objects()
    match column.dtype.kind:
        case "f" | "i" | "u":
            numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
            if column.dtype.kind == "f" or not _has_long_ids(numbers):
                return Numbers(numbers)
        case "M":
            return Dates(
                _days(pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC"))
            )
        case "m":
            return Durations(_days(column))
    try:
        codes, labels = column.factorize()
    except (TypeError, NotImplementedError) as error:
        raise _unusable(column.name) from error
    return _labels(labels.tolist(), codes, is_factor=False)


def _from_polars(column: pl.Series) -> Cells:
    import polars as pl

    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).to_numpy()
        if not column.dtype.is_integer() or not _has_long_ids(numbers):
            return Numbers(numbers)
    if column.dtype in (pl.Duration, pl.Time):
        ticks = column.cast(pl.Duration("us")).to_physical()
        return Durations(ticks.cast(pl.Float64).to_numpy() / MICROSECONDS_PER_DAY)
    if column.dtype.is_temporal():
        return Dates(column.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROSECONDS_PER_DAY)
    if column.dtype == pl.Binary:
        return _from_pandas(pd.Series(column.to_list(), dtype=object, name=column.name))
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise _unusable(column.name)
    # Only an Enum's levels have an order that the user chose.
    is_factor = column.dtype == pl.Enum
    if column.dtype == pl.Boolean:
        return _labels([False, True], column.cast(pl.Int32).fill_null(-1), is_factor=False)
    if not is_factor:
        text = column.cast(pl.String)
        column = text.cast(pl.Enum(text.drop_nulls().unique()))
    assert isinstance(column.dtype, pl.Enum)
    codes = column.to_physical().cast(pl.Int32).fill_null(-1)
    return _labels(column.dtype.categories.to_list(), codes, is_factor=is_factor)


def _has_long_ids(numbers: NDArray[np.float64]) -> bool:
    return bool((np.abs(numbers) >= LONGEST_EXACT).any())


def _days(durations: pd.Series[Any]) -> NDArray[np.float64]:
    return np.asarray(durations.to_numpy(dtype="timedelta64[us]") / np.timedelta64(1, "D"))


def _labels(labels: list[object], codes: Any, *, is_factor: bool) -> Labels:
    return Labels([_spell(label) for label in labels], np.asarray(codes, np.int32), is_factor)


def _spell(label: object) -> str:
    """Spell a label as a file would, so that a fit can predict for either."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace")
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _unusable(name: object) -> InputError:
    return InputError(f"column `{name}` holds neither numbers, text nor categories")
