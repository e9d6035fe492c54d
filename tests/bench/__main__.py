import argparse
import sys
from pathlib import Path
from typing import Sequence

from .chart import chart
from .growth import growth
from .live import latency, shipping
from .measure import Figure
from .throughput import apply, instantiate, mine

GROUPS = {group.__name__: group for group in (mine, apply, instantiate, latency, shipping, growth)}


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def median_round(rounds: Sequence[Figure]) -> Figure:
    return sorted(rounds, key=lambda figure: figure.ratio)[len(rounds) // 2]


def table_row(rounds: Sequence[Figure]) -> str:
    figure, ratios = median_round(rounds), [figure.ratio for figure in rounds]
    reach = f"{'≥' if figure.higher_is_better else '≤'} {figure.reach:.3g}{'' if figure.holds else ', missed'}"
    return (f"| {figure.name} | {amount(figure.ours)} {figure.unit} | {figure.peer_name}: {amount(figure.peer)} "
            f"| {figure.ratio:.2f} | {min(ratios):.2f} to {max(ratios):.2f} | {reach} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description="Measures placer beside PostgreSQL's own tools.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of: {', '.join(GROUPS)}")
    parser.add_argument("--scale", type=float, default=1, help="of every workload")
    parser.add_argument("--rounds", type=int, default=1, choices=(1, 3, 5, 7, 9), help="the median ratio counts")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the speeds, in SVG")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")

    print("| Measure | placer | Beside | Ratio | Range | Goal |\n| --- | --- | --- | --- | --- | --- |", flush=True)
    figures = []
    for name in options.groups or GROUPS:
        for rounds in zip(*[list(GROUPS[name](options.scale)) for _ in range(options.rounds)]):
            figures.append(median_round(rounds))
            print(table_row(rounds), flush=True)
    if options.chart:
        options.chart.write_text(chart([figure for figure in figures if figure.charted]))
    sys.exit(not all(figure.holds for figure in figures))


main()
