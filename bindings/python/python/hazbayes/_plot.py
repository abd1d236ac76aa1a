"""A drawn plot."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from . import _native


@dataclass(frozen=True)
class Plot:
    """An SVG image with its caption. A notebook shows it.

    Attributes:
        name: The name that it was asked for by.
        svg: The image, 180 mm wide.
        caption: What it shows.
    """

    name: str
    svg: str = field(repr=False)
    caption: str

    def save(self, path: str | PathLike[str]) -> None:
        """Write the image to a file whose name ends in `.svg`."""
        if Path(path).suffix.lower() != ".svg":
            raise _native.InputError(f"a plot is saved as SVG, so {path} must end in .svg")
        _native.write(path, self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg
