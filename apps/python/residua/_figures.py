"""The figures of `residua plot`, drawn in this process."""

import importlib
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(name: str, save: Callable[[Path], None], write_scene: Callable[[Path], None]) -> "Figure":
    import matplotlib

    plot, style = (importlib.import_module(f"residua.figures.{part}") for part in ("plot", "style"))
    with tempfile.TemporaryDirectory() as folder:
        result, scene = Path(folder, "result.h5"), Path(folder, "scene.h5")
        write_scene(scene)
        save(result)
        with matplotlib.rc_context(style.STYLE):
            figure: Figure = plot.draw(name, result, scene)

    def as_png() -> bytes:
        picture = io.BytesIO()
        figure.savefig(picture, format="png")
        return picture.getvalue()

    # A notebook then shows it, though pyplot has never heard of it.
    vars(figure)["_repr_png_"] = as_png
    return figure
