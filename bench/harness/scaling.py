"""How compile time and memory grow with a function's size."""

import math
from pathlib import Path

import wasmtime

from .engines import WORK, Failed, Sheerleg, best_of, execute, peak_megabytes, peer_command, peer_timer
from .markdown import Table, milliseconds, number, ratio
from .setup import Setup
from .shapes import IR_SHAPES, SHAPES, module_text

SIZES = 2_000, 20_000
ARGUMENT = 5
# Cranelift needs minutes on some shapes, so it gets one attempt of this many seconds.
CRANELIFT_LIMIT = 15


def shapes(setup: Setup) -> None:
    """Time and memory on generated functions of two sizes, whose results are checked."""
    small, large = (f"{size:,}" for size in SIZES)
    ours = [f"ms, {small}", f"ms, {large}", "growth", f"MB, {small}", f"MB, {large}", "growth", "result"]
    theirs = [f"cranelift ms, {size}" for size in (small, large)] if "cranelift" in setup.peers else []
    table = Table("Compiling one large function", "shape", (ours if setup.sheerleg else []) + theirs)
    for name in filter(setup.wants, [*SHAPES, *IR_SHAPES]):
        modules = [generate(name, size, setup.limit) for size in SIZES]
        cells = []
        if setup.sheerleg:
            try:
                cells = measure(setup, setup.sheerleg, modules)
            except Failed as failure:
                setup.faults.append(f"{name}: {failure}")
                cells = ["failed"] * len(ours)
        if name in IR_SHAPES:
            cells += [""] * len(theirs)
        elif theirs:
            times = map(peer_timer("cranelift", "compile", CRANELIFT_LIMIT), modules)
            cells += [milliseconds(t) if math.isfinite(t) else f"none in {CRANELIFT_LIMIT} s" for t in times]
        table.row(name, cells)


def generate(name: str, size: int, limit: float) -> Path:
    """Writes a module, and beside it the right result. For WebAssembly that comes from Winch, which is quick."""
    module = WORK / f"shapes/{name}-{size}.{'sir' if name in IR_SHAPES else 'wasm'}"
    module.parent.mkdir(exist_ok=True)
    if name in IR_SHAPES:
        module.write_text(module_text(name, size))
        module.with_suffix(".result").write_text(f"{ARGUMENT * size}\n")
        return module
    module.write_bytes(wasmtime.wat2wasm(module_text(name, size)))
    result = execute([*peer_command("winch", f"invoke={ARGUMENT}"), module], limit).stdout
    module.with_suffix(".result").write_bytes(result)
    return module


def measure(setup: Setup, sheerleg: Sheerleg, modules: list[Path]) -> list[str]:
    times = [best_of(setup.rounds, {"sheerleg": sheerleg.timer("compile")}, path)["sheerleg"] for path in modules]
    peaks = [peak_megabytes([*sheerleg.command("compile"), path], setup.limit) for path in modules]
    verdict = "right"
    for module in modules:
        found = execute([*sheerleg.command("run"), "--invoke", "main", module, str(ARGUMENT)], setup.limit).stdout
        expected = module.with_suffix(".result").read_bytes()
        if found != expected:
            setup.faults.append(f"{module.name}: printed {found!r}, not {expected!r}")
            verdict = "WRONG"
    growth = [ratio(large / small) for small, large in (times, peaks)]
    return [*map(milliseconds, times), growth[0], *map(number, peaks), growth[1], verdict]
