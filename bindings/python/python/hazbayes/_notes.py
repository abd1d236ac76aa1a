"""The command's notes, as warnings."""

import warnings
from collections.abc import Iterable


class NoteWarning(UserWarning):
    """Something to know when reading a result, such as dropped rows or an extrapolation."""


class ConvergenceWarning(UserWarning):
    """The chains did not converge, so the results cannot be relied on."""


def warn(notes: Iterable[str], category: type[Warning] = NoteWarning) -> None:
    """Warn of each note, at the line that called the public function which calls this."""
    for note in notes:
        warnings.warn(note, category, stacklevel=3)
