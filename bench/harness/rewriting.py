"""`sheerleg compile --emit wasm`: the quality of its output, its speed beside wasm-opt, and how both grow."""

import math
import os
import random
import shutil
from pathlib import Path

from .engines import WORK, Command, Sheerleg, Timer, best_of, empty_module, execute, peer_command, peer_timer
from .markdown import Table, milliseconds, number, ratio
from .scaling import ARGUMENT, SIZES, generate
from .sections import by_origin, summarize
from .setup import Setup
from .shapes import SHAPES

OUTPUT = WORK / "rewritten"
CODE_SECTION = 10
IRREDUCIBLE_BLOCKS = 1_000, 10_000
# The features that Sheerleg's input may use. Some programs do not list their own.
FEATURES = ["bulk-memory", "multivalue", "nontrapping-float-to-int", "reference-types", "sign-ext", "simd", "tail-call"]


def rewritten(setup: Setup) -> None:
    """Size and speed of each program after `--emit wasm`, on the peers, which check its output."""
    if not setup.sheerleg:
        return
    peers = [peer for peer in setup.peers if peer in ("cranelift", "v8")]
    columns = ["code size", *(f"speed on {peer}" for peer in peers)]
    table = Table("After `--emit wasm`, against before", "module", ["code kB", *columns])
    ratios = {}
    for before in setup.programs:
        after = rewrite(setup.sheerleg, before)
        if before.with_suffix(".expected").exists():
            shutil.copyfile(before.with_suffix(".expected"), after.with_suffix(".expected"))
        ratios[before] = [code_bytes(after) / code_bytes(before)]
        for peer in peers:
            timer = peer_timer(peer, "run", setup.limit)
            old, new = map(min, zip(*((timer(before), timer(after)) for _ in range(setup.rounds)), strict=True))
            if not math.isfinite(new):
                setup.faults.append(f"{before.name}: {peer} fails after `--emit wasm`")
            ratios[before].append(old / new if math.isfinite(new) else math.nan)
        table.row(before.stem, [number(code_bytes(after) / 1000), *map(ratio, ratios[before])])
    summarize(by_origin(setup), columns, ratios)


def rewrite_time(setup: Setup) -> None:
    """Time for `--emit wasm` against `wasm-opt -O1`, on one thread, and the size of both outputs."""
    if not setup.sheerleg:
        return
    theirs = OUTPUT / "wasm-opt.wasm"
    wasm_opt: Command = ["env", "BINARYEN_CORES=1", WORK / "binaryen/bin/wasm-opt", "-O1", "-g", "-o", theirs]
    wasm_opt = [*wasm_opt, *(f"--enable-{feature}" for feature in FEATURES)]
    timers: dict[str, Timer] = {
        "wasm-opt": lambda module: execute([*wasm_opt, module], setup.limit).seconds,
        "sheerleg": timer(setup.sheerleg, OUTPUT / "sheerleg.wasm"),
    }
    columns = ["wasm-opt ms", "sheerleg ms", "against wasm-opt", "input code kB", "wasm-opt kB", "sheerleg kB"]
    table = Table("WebAssembly to WebAssembly on one thread", "module", columns)
    ratios = {}
    for module in setup.programs:
        ours = rewrite(setup.sheerleg, module)
        slow, fast = best_of(setup.rounds, timers, module).values()
        ratios[module] = [slow / fast]
        sizes = [number(code_bytes(path) / 1000) for path in (module, theirs, ours)]
        table.row(module.stem, [milliseconds(slow), milliseconds(fast), ratio(slow / fast), *sizes])
    summarize(by_origin(setup), columns[2:3], ratios)


def rewrite_shapes(setup: Setup) -> None:
    """Time and output size of `--emit wasm` on generated functions of two sizes, whose results are checked."""
    if not (sheerleg := setup.sheerleg):
        return
    columns = ["ms, small", "ms, large", "growth", "kB, small", "kB, large", "growth", "result"]
    table = Table("`--emit wasm` on one function, and on one ten times its size", "shape", columns)
    timers = {"sheerleg": timer(sheerleg, Path(os.devnull))}
    startup = best_of(5, timers, empty_module())["sheerleg"]
    for name in filter(setup.wants, [*SHAPES, "irreducible-loop"]):
        if name in SHAPES:
            inputs = [generate(name, size, setup.limit) for size in SIZES]
        else:
            inputs = [irreducible_loop(sheerleg, blocks) for blocks in IRREDUCIBLE_BLOCKS]
        outputs = [rewrite(sheerleg, path) for path in inputs]
        times = [max(best_of(setup.rounds, timers, path)["sheerleg"] - startup, 1e-6) for path in inputs]
        sizes = [code_bytes(path) / 1000 for path in outputs]
        results = [execute([*peer_command("winch", f"invoke={ARGUMENT}"), path], setup.limit) for path in outputs]
        is_right = [result.stdout for result in results] == [
            path.with_suffix(".result").read_bytes() for path in inputs
        ]
        if not is_right:
            setup.faults.append(f"{name}: wrong result after `--emit wasm`")
        cells = [*map(milliseconds, times), ratio(times[1] / times[0]), *map(number, sizes), ratio(sizes[1] / sizes[0])]
        table.row(name, [*cells, "right" if is_right else "WRONG"])


def irreducible_loop(sheerleg: Sheerleg, blocks: int) -> Path:
    """Writes IR whose blocks each go to the next or to any other, and beside it the result of its native code."""
    rng = random.Random(blocks)
    lines = ["sir 1", "function main(seed: i32) -> i32 {", f"branch seed, b0(seed, 100000), b{blocks // 2}(1, 100000)"]
    for i in range(blocks):
        onward = f"(y{i}, less{i})"
        lines += [
            f"b{i}(x{i}: i32, fuel{i}: i32):\nproduct{i} = mul x{i}, {2 * i + 31}\ny{i} = rotl product{i}, 7",
            f"less{i} = sub fuel{i}, 1\nbranch less{i}, go{i}, done(y{i})\ngo{i}:\nbit{i} = and y{i}, 16",
            f"branch bit{i}, b{(i + 1) % blocks}{onward}, b{rng.randrange(blocks)}{onward}",
        ]
    path = WORK / f"shapes/irreducible-loop-{blocks}.sir"
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*lines, "done(result: i32):\nreturn result\n}\n"]))
    result = execute([*sheerleg.command("run"), path, str(ARGUMENT)], sheerleg.limit).stdout
    path.with_suffix(".result").write_bytes(result)
    return path


def timer(sheerleg: Sheerleg, output: Path) -> Timer:
    command = [*sheerleg.command("compile"), "--emit", "wasm", "-o", output]
    return lambda module: execute([*command, module], sheerleg.limit).seconds


def rewrite(sheerleg: Sheerleg, module: Path) -> Path:
    OUTPUT.mkdir(exist_ok=True)
    output = OUTPUT / f"{module.stem}.wasm"
    timer(sheerleg, output)(module)
    return output


def code_bytes(module: Path) -> int:
    """The size of the code section."""
    with module.open("rb") as file:
        file.seek(8)
        while section := file.read(1):
            digits = [file.read(1)[0]]
            while digits[-1] & 0x80:
                digits.append(file.read(1)[0])
            size = sum((digit & 0x7F) << 7 * place for place, digit in enumerate(digits))
            if section[0] == CODE_SECTION:
                return size
            file.seek(size, os.SEEK_CUR)
    return 0
