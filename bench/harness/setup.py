"""What the sections share: the modules, built when first needed, and their timings, taken once."""

import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .engines import HERE, WORK, Sheerleg, best_of, peer_timer

PROGRAMS = HERE.parent / "programs"
# The compiler is developed against these. The other programs show whether its figures carry over.
CORPUS = {"go", "kernels", "kernels-simd", "lua", "quickjs", "rust", "sqlite", "zstd"}
# Builds with thousands of locals in a function: at -O0, or after a pass of Binaryen with no optimization to follow.
UNOPTIMIZED = [
    f"{program}-{style}"
    for program in ["lua", "pcre2", "quickjs", "sqlite"]
    for style in ["debug", "flatten", "asyncify"]
]
# A test of WASI, which needs a folder.
NOT_TIMED = {"files"}


@dataclass
class Setup:
    sheerleg: Sheerleg | None
    peers: list[str]
    rounds: int
    limit: float
    program_folders: list[Path] | None
    large_folder: Path | None
    only: list[str] | None
    skip: list[str]
    chart: Path
    timings: dict[tuple[str, Path], dict[str, float]] = field(default_factory=dict)
    # What went wrong without ending the run.
    faults: list[str] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        return name in self.only if self.only else name not in self.skip

    def modules_in(self, folder: Path) -> list[Path]:
        return [path for path in sorted(folder.glob("*.wasm")) if self.wants(path.stem) and path.stem not in NOT_TIMED]

    @cached_property
    def programs(self) -> list[Path]:
        folders = self.program_folders or [WORK / "programs"]
        names = [path.stem for path in sorted(PROGRAMS.glob("expected/*")) if self.wants(path.stem)]
        if names and not self.program_folders:
            subprocess.run([PROGRAMS / "build", folders[0], *names], check=True)
        return sorted((path for folder in folders for path in self.modules_in(folder)), key=self.held_out)

    @cached_property
    def unoptimized(self) -> list[Path]:
        folder = WORK / "unoptimized"
        names = [name for name in UNOPTIMIZED if self.wants(name)]
        if names:
            subprocess.run([PROGRAMS / "build", folder, *names], check=True)
        return [folder / f"{name}.wasm" for name in names]

    @cached_property
    def large(self) -> list[Path]:
        if not self.large_folder:
            subprocess.run([PROGRAMS / "fetch-large", WORK / "large"], check=True)
        return self.modules_in(self.large_folder or WORK / "large")

    def held_out(self, program: Path) -> bool:
        return program.stem not in CORPUS

    def times(self, mode: str, module: Path) -> dict[str, float]:
        """Each engine's seconds to `compile` or `run` a module."""
        if (mode, module) not in self.timings:
            timers = {name: peer_timer(name, mode, self.limit) for name in self.peers}
            if self.sheerleg:
                timers["sheerleg"] = self.sheerleg.timer(mode)
            self.timings[mode, module] = best_of(self.rounds, timers, module)
        return self.timings[mode, module]

    @property
    def engines(self) -> list[str]:
        return [*self.peers, "sheerleg"] if self.sheerleg else self.peers
