"""Draw many shapes as one artist, which is far quicker than an artist for each."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path


def add_rectangles(axes: Axes, left: Any, right: Any, bottom: Any, top: Any, **style: Any) -> PathPatch:
    """Draw any number of rectangles as one artist. They do not move the axes' limits."""
    left, right, bottom, top = np.broadcast_arrays(left, right, bottom, top)
    corners = np.array([[left, bottom], [left, top], [right, top], [right, bottom]], float)
    return add_polygons(axes, corners.transpose(2, 0, 1), **style)


def add_polygons(axes: Axes, corners: np.ndarray, **style: Any) -> PathPatch:
    """Draw any number of polygons as one artist. `corners` has shape (polygons, corners, 2)."""
    patch = PathPatch(Path.make_compound_path_from_polys(corners), **{"linewidth": 0, **style})
    axes.add_artist(patch)
    return patch


def add_segments(axes: Axes, x0: Any, x1: Any, y0: Any, y1: Any, **style: Any) -> Any:
    """Draw any number of line segments as one artist."""
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    x, y = np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
    return axes.plot(x, y, solid_capstyle="butt", **style)[0]
