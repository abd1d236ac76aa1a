"""Predictions and their draws as data frames, from one fit or pooled over several."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from . import _draws, _native
from ._frames import Data, to_frame
from ._options import to_json

COLUMNS = ["row", "time", "state", "mean", "lower", "upper", "extrapolated", "negative_draws"]

Requests = Sequence[tuple[_native.Fit, "Data | None"]]


def estimates(requests: Requests, options: Mapping[str, object]) -> pd.DataFrame:
    """One row for each subject and time, under the subject's label in the first data."""
    frames = [(fit, None if data is None else to_frame(data)) for fit, data in requests]
    result = _native.predict(frames, to_json(options), False)
    table = pd.DataFrame(
        np.frombuffer(result["numbers"]).reshape(-1, len(COLUMNS)), columns=COLUMNS
    )
    rows, data, frame = table.pop("row"), requests[0][1], frames[0][1]
    if data is not None and frame is not None and rows.notna().all():
        subject = options.get("id")
        labels = pd.Index(data[subject], name=subject) if isinstance(subject, str) else frame.index
        table.index = labels[rows.to_numpy(dtype=int) - 1]
    if table["time"].isna().all():
        del table["time"]
    if result["states"]:
        codes = table["state"].to_numpy(dtype=int)
        table["state"] = pd.Categorical.from_codes(codes, pd.Index(result["states"]))
    else:
        del table["state"]
    table = table.astype({"extrapolated": bool, "negative_draws": int})
    table.attrs.update(title=result["title"], notes=result["notes"])
    return table


def draws(requests: Requests, options: Mapping[str, object]) -> pd.DataFrame:
    """One row for each draw, with the columns of the command's `predict --draws-csv`."""
    frames = [(fit, None if data is None else to_frame(data)) for fit, data in requests]
    result = _native.predict(frames, to_json(options), True)
    table = _draws.with_places(result["draws"], result["chains"])
    table.attrs.update(title=result["title"], notes=result["notes"])
    return table
