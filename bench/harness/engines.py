"""Starting each engine, and reading its time and memory.

compile: one thread, every function, validation included. The peers are timed inside their process; Sheerleg is
timed as a whole process, less the time it takes for an empty module.
run: instantiation and execution. Sheerleg's is a whole `run` less a whole `compile`. Output must equal
FILE.expected where that exists.
"""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = Path(os.environ["BENCH_WORK"])
EAGER = ["--no-wasm-lazy-compilation", "--single-threaded"]
V8_TIERS = {"v8": ["--no-liftoff", *EAGER], "liftoff": ["--liftoff-only", *EAGER], "v8-tiered": []}
PEERS = ["cranelift", "winch", "validate", *V8_TIERS]

Command = Sequence[str | Path]
Timer = Callable[[Path], float]


class Failed(Exception):
    """A command could not start, exited with an error or ran out of time."""


class WrongOutput(Exception):
    """An engine ran a program to a wrong result."""


@dataclass
class Outcome:
    seconds: float
    stdout: bytes
    stderr: bytes


def execute(command: Command, limit: float) -> Outcome:
    start = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, timeout=limit)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failed(error) from error
    seconds = time.perf_counter() - start
    if done.returncode:
        words = " ".join(map(str, command))
        raise Failed(f"{words}: status {done.returncode}: {done.stderr[-300:].decode(errors='replace')}")
    return Outcome(seconds, done.stdout, done.stderr)


def execute_checked(engine: str, command: Command, module: Path, mode: str, limit: float) -> Outcome:
    outcome = execute([*command, module], limit)
    expected = module.with_suffix(".expected")
    if mode == "run" and expected.exists() and outcome.stdout != expected.read_bytes():
        raise WrongOutput(f"{module.name}: wrong output from {engine}: {outcome.stdout[:80]!r}")
    return outcome


@cache
def empty_module() -> Path:
    path = WORK / "empty.wasm"
    path.write_bytes(b"\0asm\1\0\0\0")
    return path


def peak_megabytes(command: Command, limit: float) -> float:
    """The whole process's largest resident size. A direct child of ours would start from our own."""
    # The inner limit ends the command itself, which would outlive a killed `time`.
    measured = [WORK / "time/bin/time", "--format=%M", "timeout", "--signal=KILL", str(limit), *command]
    return int(execute(measured, limit + 5).stderr.split()[-1]) * 1024 / 1e6


def best_of(rounds: int, timers: Mapping[str, Timer], module: Path) -> dict[str, float]:
    """The best of several interleaved rounds."""
    times = [{name: timer(module) for name, timer in timers.items()} for _ in range(rounds)]
    return {name: min(round[name] for round in times) for name in timers}


def peer_command(name: str, mode: str) -> Command:
    if name in V8_TIERS:
        return [WORK / "v8/bin/node", "--no-warnings", *V8_TIERS[name], HERE / "peer_v8.js", mode]
    return [sys.executable, HERE / "peer_wasmtime.py", mode, name]


def peer_timer(name: str, mode: str, limit: float) -> Timer:
    """A peer that fails or runs out of time takes for ever."""

    def timer(module: Path) -> float:
        try:
            return float(execute_checked(name, peer_command(name, mode), module, mode, limit).stderr.split()[-1])
        except Failed:
            return math.inf

    return timer


@dataclass
class Sheerleg:
    binary: Path
    limit: float
    options: Sequence[str] = ()

    def command(self, verb: str, threads: int = 1) -> Command:
        return [self.binary, verb, "--threads", str(threads), *self.options]

    def execute(self, verb: str, module: Path, threads: int = 1) -> Outcome:
        return execute_checked("sheerleg", self.command(verb, threads), module, verb, self.limit)

    @cached_property
    def startup(self) -> float:
        return min(self.execute("compile", empty_module()).seconds for _ in range(5))

    def timer(self, mode: str, threads: int = 1) -> Timer:
        if mode == "run":
            return lambda module: self.execute("run", module).seconds - self.execute("compile", module).seconds
        return lambda module: max(self.execute("compile", module, threads).seconds - self.startup, 1e-6)
