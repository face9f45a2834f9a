"""The quality benchmark's tables and plot."""

import math
import statistics
import subprocess
from pathlib import Path

from quality_training import CommandCell, Result, TorchCell
from tables import print_row

Table = dict[tuple[str, TorchCell | CommandCell], dict[str, list[Result]]]

# For each series: the contenders whose names start so, and gnuplot's style.
SERIES = {
    "dense": "points pt 5 lc rgb '#000000'",
    "PowerSGD": "linespoints pt 7 lc rgb '#0072b2'",
    "Top-K ec": "points pt 9 lc rgb '#009e73'",
    "EControl": "points pt 11 lc rgb '#cc79a7'",
    "SparseLoCo": "points pt 13 lc rgb '#e69f00'",
    "optimizer": "points pt 7 ps 1.3 lc rgb '#d50000'",
}


def mean_of(runs: list[Result]) -> Result:
    return Result(*map(statistics.fmean, zip(*runs, strict=True)))


def _gap(runs: list[Result], dense: list[Result], by_loss: bool) -> str:
    """From dense training with the same seeds, with the standard error."""
    gaps = [
        100 * (run.score / peer.score - 1) if by_loss else run.score - peer.score
        for run, peer in zip(runs, dense, strict=False)
    ]
    if any(map(math.isnan, gaps)):
        return "diverged"
    error = f" ±{statistics.stdev(gaps) / math.sqrt(len(gaps)):.1f}" if len(gaps) > 1 else ""
    return f"{statistics.fmean(gaps):+.1f}{'%' * by_loss}{error} ({mean_of(runs).up:.0f}x)"


def print_table(table: Table) -> None:
    _, default, *others = next(iter(table.values()))
    print_row("Task", ["Rate", "dense", default, "Its downlink", *others])
    for (name, cell), results in table.items():
        dense = results["dense"]
        gaps = [_gap(results[each], dense, cell.by_loss) for each in (default, *others)]
        score = f"{mean_of(dense).score:.4g}"
        down = f"{mean_of(results[default]).down:.0f}x"
        print_row(name, [f"{cell.rate:g}", score, gaps[0], down, *gaps[1:]])
    print()


def draw(table: Table, path: Path) -> None:
    rows = len(table) // 3 + 1
    script = [
        f"set terminal svg size 960,{270 * rows} font 'sans,11' background 'white'",
        f"set multiplot layout {rows},3",
        "set logscale x; set xrange [0.7:200]; set grid; set key off",
        "set offsets 0,0,graph 0.08,graph 0.08",
        "set xlabel 'times fewer uplink bytes'",
    ]
    plot = "plot " + ", ".join(f"'-' with {style}" for style in SERIES.values())
    for (name, cell), results in table.items():
        measure = "validation loss" if cell.by_loss else "test accuracy, %"
        script += [f"set title '{name}'; set ylabel '{measure}'", plot]
        for series in SERIES:
            means = (mean_of(runs) for each, runs in results.items() if each.startswith(series))
            script += [*(f"{mean.up} {mean.score}" for mean in means), "e"]
    titles = (name.replace("optimizer", "our default") for name in SERIES)
    keys = (f"2 with {style} title '{t}'" for t, style in zip(titles, SERIES.values(), strict=True))
    script += [
        "unset title; unset xlabel; unset ylabel; unset tics; unset border; unset offsets",
        "set key center; set yrange [0:1]",
        "plot " + ", ".join(keys),
    ]
    drawn = subprocess.run(
        ["gnuplot"], input="\n".join(script), stdout=subprocess.PIPE, text=True, check=True
    )
    path.write_text(drawn.stdout)
