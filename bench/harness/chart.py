"""The chart of compile time against run time."""

import math
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from .engines import Failed
from .setup import Setup

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
STYLES = {
    "sheerleg": ("Sheerleg", "#d55e00"),
    "cranelift": ("Cranelift", "#0072b2"),
    "winch": ("Winch", "#56b4e9"),
    "v8": ("V8 Turboshaft", "#009e73"),
    "liftoff": ("V8 Liftoff", "#cc79a7"),
}


def chart(setup: Setup) -> None:
    """An SVG chart of compile time against run time, for every engine."""
    if "cranelift" not in setup.peers:
        raise Failed("the chart is relative to cranelift, which --peers leaves out")
    engines = [name for name in setup.engines if name in STYLES]
    timed = [(setup.times("compile", path), setup.times("run", path)) for path in setup.programs]
    # Means are comparable only over the same programs.
    timed = [pair for pair in timed if all(math.isfinite(times[name]) for times in pair for name in engines)]
    if not timed:
        raise Failed("no program ran on every engine")

    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for name in engines:
        label, colour = STYLES[name]
        compiles, runs = ([pair[part][name] / pair[part]["cranelift"] for pair in timed] for part in (0, 1))
        mean = geometric_mean(compiles), geometric_mean(runs)
        axes.scatter(compiles, runs, s=14, color=colour, alpha=0.45, linewidths=0)
        axes.scatter(*mean, s=130, color=colour, edgecolors="white", zorder=3)
        # V8's mean lies close to Cranelift's, so its label goes below.
        offset, side = ((0, -34), "center") if name == "v8" else ((-9, 7), "right")
        axes.annotate(label, mean, xytext=offset, textcoords="offset points", ha=side, weight="bold")
    axes.set(xscale="log", yscale="log", xlabel="Compile time (Cranelift = 1)", ylabel="Run time (Cranelift = 1)")
    axes.set_title(f"Lower left is better. Large dots are geometric means of {len(timed)} programs", size=11)
    for axis, ticks in (axes.xaxis, (1, 2, 5)), (axes.yaxis, (1, 1.5, 2, 3, 4, 5, 6, 8)):
        axis.set_major_locator(LogLocator(subs=ticks))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.margins(0.1)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sheerleg"}):
        figure.savefig(setup.chart, metadata={"Date": None})
    print(f"\n![Compile time against run time]({setup.chart})")
