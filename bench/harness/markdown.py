"""Markdown tables, printed a row at a time so that a long run shows its progress."""

import math
from collections.abc import Sequence
from statistics import geometric_mean


class Table:
    def __init__(self, title: str | None, label: str, columns: Sequence[str]) -> None:
        self.widths = [max(len(column), 9) for column in columns]
        print(f"\n## {title}\n" if title else "")
        self.row(label, columns)
        self.row("-" * 26, ["-" * (width - 1) + ":" for width in self.widths])

    def row(self, label: str, cells: Sequence[str]) -> None:
        padded = [cell.rjust(width) for cell, width in zip(cells, self.widths, strict=True)]
        print("| " + " | ".join([label.ljust(26), *padded]) + " |", flush=True)


def number(value: float, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}" if math.isfinite(value) else "failed"


def milliseconds(seconds: float) -> str:
    return number(seconds * 1000)


def ratio(value: float) -> str:
    return f"{value:.2f}x" if math.isfinite(value) else "-"


def mean_and_range(ratios: Sequence[float]) -> str:
    """Leaves out the modules on which a peer failed."""
    known = [value for value in ratios if math.isfinite(value)]
    return f"{ratio(geometric_mean(known))} ({min(known):.2f} to {max(known):.2f})" if known else "-"
