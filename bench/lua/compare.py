#!/usr/bin/env python3
"""Times sheerleg-lua against lua5.4, its own interpreter and LuaJIT, whole process, and prints Markdown."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
SETS = ["programs", "profiled", "held-out"]


def timed(command: list[str]) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, output


def best_times(engines: dict[str, list[str]], program: Path, rounds: int) -> list[float]:
    """Interleaves the engines, and stops if they print different things."""
    runs = [[timed([*command, str(program)]) for command in engines.values()] for _ in range(rounds)]
    if len({output for row in runs for _, output in row}) != 1:
        sys.exit(f"the engines disagree on {program}")
    return [min(seconds for seconds, _ in column) for column in zip(*runs, strict=True)]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[HERE / name for name in SETS])
    parser.add_argument("--binary", default=str(HERE.parent.parent / "target/release/sheerleg-lua"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    engines = {
        "JIT": [options.binary],
        "lua5.4": ["lua5.4"],
        "--no-jit": [options.binary, "--no-jit"],
        "luajit": ["luajit"],
    }
    for command, *_ in engines.values():
        if not shutil.which(command):
            sys.exit(f"cannot find {command}")
    for folder in options.folders:
        programs = sorted(folder.glob("*.lua"))
        if not programs:
            sys.exit(f"there are no .lua files in {folder}")
        print_row(folder.name, "JIT, ms", *(f"Speed over `{name}`" for name in list(engines)[1:]))
        print_row(*["---"] * (1 + len(engines)))
        ratios = []
        for program in programs:
            ours, *others = best_times(engines, program, options.rounds)
            ratios.append([other / ours for other in others])
            print_row(program.stem, f"{ours * 1000:.0f}", *(f"{ratio:.2f}" for ratio in ratios[-1]))
        print_row("Geometric mean", "", *(f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)))
        print()


if __name__ == "__main__":
    main()
