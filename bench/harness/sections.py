"""The measurements on real modules. Each function prints one section of the report."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from elftools.elf.elffile import ELFFile

from .engines import HERE, Command, Failed, Sheerleg, best_of, empty_module, execute, peak_megabytes, peer_command
from .markdown import Table, mean_and_range, milliseconds, number, ratio
from .setup import Setup

Groups = Mapping[str, Sequence[Path]]
# What Wasmtime keeps beside its code in order to trap and unwind.
SIDE_TABLES = [".eh_frame", ".wasmtime.traps", ".wasmtime.addrmap"]
# How many times longer an emulated peer may take.
EMULATION = 20


def compile_time(setup: Setup) -> None:
    """Compile time on one thread, of the programs and the large modules."""
    compare(setup, "compile", "Compile time on one thread, ms", with_large(setup))


def run_time(setup: Setup) -> None:
    """Run time of the programs, whose output is checked."""
    go = [path for path in setup.programs if path.stem.split("-")[0] == "go"]
    others = [path for path in setup.programs if path not in go]
    groups = by_origin(setup) | {"Go": go, "not Go": others, "all": setup.programs}
    compare(setup, "run", "Run time, ms", groups)


def unoptimized(setup: Setup) -> None:
    """Compile time and run time of debug, flattened and asyncified builds."""
    groups: dict[str, list[Path]] = {}
    for module in setup.unoptimized:
        groups.setdefault(module.stem.split("-")[-1], []).append(module)
    groups["all"] = setup.unoptimized
    compare(setup, "compile", "Compile time of unoptimized builds on one thread, ms", groups)
    compare(setup, "run", "Run time of unoptimized builds, ms", groups)


def threads(setup: Setup) -> None:
    """Sheerleg's compile time on two threads against one, on the large modules."""
    if not setup.sheerleg:
        return
    timers = {"1 thread": setup.sheerleg.timer("compile"), "2 threads": setup.sheerleg.timer("compile", 2)}
    table = Table("Sheerleg's compile time by threads, ms", "module", [*timers, "speed-up"])
    gains = []
    for module in setup.large:
        one, two = best_of(setup.rounds, timers, module).values()
        gains.append(one / two)
        table.row(module.stem, [milliseconds(one), milliseconds(two), ratio(one / two)])
    table.row("geometric mean", ["", "", mean_and_range(gains)])


def memory(setup: Setup) -> None:
    """Peak memory while compiling esbuild."""
    commands = {name: peer_command(name, "compile") for name in setup.peers}
    if setup.sheerleg:
        commands["sheerleg"] = setup.sheerleg.command("compile")
    for module in (path for path in setup.large if path.stem == "esbuild"):
        table = Table("Peak memory compiling esbuild on one thread", "engine", ["MB", "net MB", "of cranelift's net"])
        whole, idle = (
            {name: peak_megabytes([*command, path], setup.limit) for name, command in commands.items()}
            for path in (module, empty_module())
        )
        net = {name: whole[name] - idle[name] for name in commands}
        for name in commands:
            share = ratio(net[name] / net["cranelift"]) if "cranelift" in net else "-"
            table.row(name, [number(whole[name], 0), number(net[name], 0), share])


def size(setup: Setup) -> None:
    """Machine code size against Cranelift's."""
    compare_sizes(setup, "Machine code, kB", peer_command("cranelift", "serialize"), setup.sheerleg, setup.limit)


def aarch64(setup: Setup) -> None:
    """Compile time for AArch64 against x86-64, and code size against Cranelift's. None of that code is run."""
    if not setup.sheerleg:
        return
    groups = with_large(setup)
    targets = {name: replace(setup.sheerleg, options=["--target", name]) for name in ("x86_64", "aarch64")}
    timers = {name: sheerleg.timer("compile") for name, sheerleg in targets.items()}
    table = Table("Sheerleg's compile time by target, ms", "module", [*timers, "ratio"])
    ratios = {}
    for module in groups["all"]:
        x86, arm = best_of(setup.rounds, timers, module).values()
        ratios[module] = [arm / x86]
        table.row(module.stem, [milliseconds(x86), milliseconds(arm), ratio(arm / x86)])
    summarize(groups, ["aarch64 / x86_64"], ratios)
    peer = [HERE.parent / "peer-aarch64"]
    compare_sizes(setup, "Machine code for AArch64, kB", peer, targets["aarch64"], EMULATION * setup.limit)


def compare_sizes(setup: Setup, title: str, peer: Command, sheerleg: Sheerleg | None, limit: float) -> None:
    groups = with_large(setup)
    ours = ["sheerleg", "of .text", "of .text and tables"] if sheerleg else []
    table = Table(title, "module", ["cranelift .text", "and tables", *ours])
    shares = {}
    for module in groups["all"]:
        image = execute([*peer, module], limit).stdout
        sections = {section.name: section for section in ELFFile(io.BytesIO(image)).iter_sections()}
        text = len(sections[".text"].data().rstrip(b"\0"))  # It is padded to a whole page.
        sizes = [text, text + sum(sections[name].data_size for name in SIDE_TABLES)]
        if sheerleg:
            outcome = sheerleg.execute("compile", module)
            found = re.search(rb"(\d[\d,]*) bytes of code", outcome.stdout + outcome.stderr)
            if not found:
                raise Failed(f"{module.name}: `sheerleg compile` printed no size")
            code = int(found[1].replace(b",", b""))
            shares[module] = [code / theirs for theirs in sizes]
            sizes.append(code)
        table.row(module.stem, [number(size / 1000) for size in sizes] + list(map(ratio, shares.get(module, []))))
    summarize(groups, ours[1:], shares)


def by_origin(setup: Setup) -> dict[str, list[Path]]:
    return {
        "corpus": [path for path in setup.programs if not setup.held_out(path)],
        "held out": [path for path in setup.programs if setup.held_out(path)],
    }


def with_large(setup: Setup) -> Groups:
    groups = by_origin(setup)
    return groups | {
        "large": setup.large,
        "corpus and large": groups["corpus"] + setup.large,
        "all": setup.programs + setup.large,
    }


def compare(setup: Setup, mode: str, title: str, groups: Groups) -> None:
    """A ratio above 1 means that Sheerleg is faster."""
    rivals = setup.peers if setup.sheerleg else []
    columns = [f"against {peer}" for peer in rivals]
    table = Table(title, "module", [*setup.engines, *columns])
    ratios = {}
    for module in groups["all"]:
        times = setup.times(mode, module)
        ratios[module] = [times[peer] / times["sheerleg"] for peer in rivals]
        table.row(module.stem, [*map(milliseconds, times.values()), *map(ratio, ratios[module])])
    summarize(groups, columns, ratios)


def summarize(groups: Groups, columns: Sequence[str], ratios: Mapping[Path, Sequence[float]]) -> None:
    if not columns:
        return
    table = Table(None, "geometric mean (range)", [column.rjust(23) for column in columns])
    for name, modules in groups.items():
        if modules:
            table.row(name, [mean_and_range(column) for column in zip(*(ratios[m] for m in modules), strict=True)])
