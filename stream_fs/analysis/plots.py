"""Plots of error against the number of terms."""

from collections.abc import Iterable, Mapping
from itertools import cycle

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

type Curves = Mapping[str, Mapping[int, float] | Mapping[float, float]]

# With more methods than this, a second panel shows only this many of the best.
_DETAIL_METHOD_COUNT = 6


def plot_error_by_k(curves: Curves, metric_name: str, title: str) -> Figure:
    """Plot each method's error against k. `curves` is ordered from the best method to the worst."""
    has_detail_panel = len(curves) > _DETAIL_METHOD_COUNT
    figure = Figure((12 if has_detail_panel else 8, 5.5), dpi=120, layout="constrained")
    panels = figure.subplots(1, 1 + has_detail_panel, squeeze=False)[0]
    for axes, method_count in zip(panels, (len(curves), _DETAIL_METHOD_COUNT), strict=False):
        draw_curves(axes, curves, list(curves)[:method_count])
        axes.set(xlabel="k, the number of terms", ylabel=f"{metric_name} (lower is better)")
    if has_detail_panel:
        panels[0].set_title("all methods")
        panels[1].set_title(f"the best {_DETAIL_METHOD_COUNT}")
    add_legend(figure, panels[0])
    figure.suptitle(title, parse_math=False)
    return figure


def draw_curves(axes: Axes, curves: Curves, names: Iterable[str] | None = None) -> None:
    """Draw the curves in `names`, or all, on a logarithmic x axis.

    A curve's style depends only on its index in `curves`.
    """
    styles = zip(cycle(colormaps["tab10"](range(10))), cycle("osD^v<>"))
    visible_names = set(curves if names is None else names)
    for index, (name, (color, marker)) in enumerate(zip(curves, styles, strict=False)):
        if name in visible_names:
            line_style = ("-", "--", ":")[index // 10 % 3]
            x, y = zip(*curves[name].items(), strict=True)
            axes.plot(x, y, line_style, color=color, marker=marker, markersize=4, label=name)
    axes.set_xscale("log")
    ticks = sorted({x for curve in curves.values() for x in curve})
    axes.set_xticks(ticks, [f"{x:,.10g}" for x in ticks], fontsize="small")
    axes.set_xticks([], minor=True)
    axes.grid(alpha=0.3)


def add_legend(figure: Figure, axes: Axes) -> None:
    """Add a legend for the curves of `axes`, to the right of all panels."""
    legend = figure.legend(handles=axes.get_lines(), loc="outside right center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
