"""Measures Sheerleg beside Wasmtime and V8, and prints a report in Markdown."""

import argparse
import subprocess
import sys
from pathlib import Path

from . import rewriting, sections
from .chart import chart
from .engines import HERE, PEERS, WORK, Failed, Sheerleg, WrongOutput
from .scaling import shapes
from .setup import Setup

SECTIONS = {
    "compile": sections.compile_time,
    "run": sections.run_time,
    "chart": chart,
    "unoptimized": sections.unoptimized,
    "threads": sections.threads,
    "memory": sections.memory,
    "size": sections.size,
    "aarch64": sections.aarch64,
    "shapes": shapes,
    "rewritten": rewriting.rewritten,
    "rewrite-time": rewriting.rewrite_time,
    "rewrite-shapes": rewriting.rewrite_shapes,
}


def names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def folder(text: str) -> Path:
    if not any(Path(text).glob("*.wasm")):
        raise argparse.ArgumentTypeError(f"there is no .wasm file in {text}")
    return Path(text)


def parse() -> argparse.Namespace:
    listing = "sections:\n" + "\n".join(f"  {name:16}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all")
    add("--sheerleg", type=Path, metavar="BINARY", help="default: a release build of this checkout")
    add("--peers-only", action="store_true", help="leave Sheerleg out")
    add("--peers", type=names, default="cranelift,v8,winch,liftoff", help=f"any of {','.join(PEERS)}")
    add("--programs", type=folder, action="append", metavar="DIR", help="use these instead of building; repeatable")
    add("--large", type=folder, metavar="DIR", help="use these instead of downloading")
    add("--only", type=names, metavar="NAME,...", help="the modules or shapes to measure")
    add("--skip", type=names, default="", metavar="NAME,...", help="programs to leave out")
    add("--rounds", type=int, default=3, help="each time is the best of this many (default: %(default)s)")
    add("--limit", type=float, default=120, help="seconds for one command (default: %(default)s)")
    add("--chart", type=Path, default=WORK / "chart.svg", metavar="SVG", help="default: %(default)s")
    args = parser.parse_args()
    for kind, given, known in ("section", args.sections, list(SECTIONS)), ("peer", args.peers, PEERS):
        for name in set(given) - set(known):
            parser.error(f"no {kind} is named {name}; choose from {', '.join(known)}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def build_sheerleg() -> Path:
    root = HERE.parent.parent
    subprocess.run(["cargo", "build", "--release", "-p", "sheerleg-cli", "--target-dir=target"], cwd=root, check=True)
    return root / "target/release/sheerleg"


def main() -> None:
    args = parse()
    setup = Setup(
        sheerleg=None if args.peers_only else Sheerleg((args.sheerleg or build_sheerleg()).absolute(), args.limit),
        peers=args.peers,
        rounds=args.rounds,
        limit=args.limit,
        program_folders=args.programs,
        large_folder=args.large,
        only=args.only,
        skip=args.skip,
        chart=args.chart,
    )
    for name in args.sections or SECTIONS:
        SECTIONS[name](setup)
    sys.exit("\n".join(setup.faults) or None)


try:
    main()
except (Failed, WrongOutput, subprocess.CalledProcessError) as error:
    sys.exit(f"error: {error}")
