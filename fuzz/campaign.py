#!/usr/bin/env python3
"""Shares processor time among the seeded generators and the cargo-fuzz targets, and reports what each found."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "fuzzing"

# Package, test binary, test, and share of the time.
ON_BOTH_PROCESSORS = [
    ("sheerleg", "random", "tiny_programs", 1),
    ("sheerleg", "random", "varied_programs", 3),
    ("sheerleg", "random", "programs_under_register_pressure", 2),
    ("sheerleg", "random", "large_programs", 1),
    ("sheerleg", "random", "an_entry_at_any_block_finishes_the_run", 1),
    ("sheerleg", "random", "every_exit_gives_the_interpreters_frames", 2),
    ("sheerleg", "random", "references_survive_a_collector_that_moves_them_at_every_host_call", 2),
    ("sheerleg", "random", "programs_in_the_shapes_that_passes_rewrite", 3),
    ("sheerleg", "fusion", "integer_expressions_as_results_and_conditions", 1),
    ("sheerleg", "fusion", "shuffles_with_a_structure", 0.2),
    ("sheerleg-differential", "modules", "modules_from_wasm_smith", 2),
    ("sheerleg-differential", "modules", "structured_modules", 3),
    ("sheerleg-differential", "modules", "counted_loops_with_small_callees", 1),
]
ON_THE_HOST = [
    ("sheerleg-differential", "modules", "backtraces_are_those_of_unoptimized_code", 0.5),
    ("sheerleg-differential", "modules", "state_machines", 1),
    ("sheerleg-differential", "modules", "modules_from_random_ir", 2),
    ("sheerleg-differential", "modules", "damaged_modules_are_refused_or_behave", 0.5),
    ("sheerleg-ir", "random", "building_in_any_order_keeps_the_meaning", 1),
    ("sheerleg-ir", "random", "building_in_promised_order_keeps_the_meaning", 1),
    ("sheerleg-ir", "random", "copying_along_any_plan_keeps_the_meaning", 0.5),
    ("sheerleg-ir", "rules", "every_rule_fires_and_keeps_the_value_at_the_boundaries", 0.5),
    ("sheerleg-ir", "rules", "facts::known_bits_and_ranges_hold", 0.5),
    ("sheerleg-ir", "rules", "conditions::what_checks_imply_is_true", 0.5),
    ("sheerleg-ir", "speculation", "building_printing_and_parsing_keep_the_frames", 1),
    ("sheerleg-ir", "misuse", "whatever_both_orders_accept_is_sound_and_means_the_same", 0.5),
    ("sheerleg-lua", "lua", "programs::generated_programs_agree_with_lua", 2),
    ("sheerleg-native", "aarch64", "random_programs_pass_the_checker_and_decode", 1.5),
    ("sheerleg-opt", "patterns", "every_pass_fires_and_keeps_the_meaning", 3),
    ("sheerleg-opt", "patterns", "any_choice_of_passes_keeps_the_meaning", 2),
    ("sheerleg-structured", "structured", "random::random_programs", 2),
    ("sheerleg-structured", "structured", "random::random_graphs", 1),
]
GUIDED_SHARE = 2
BATCH_SECONDS = 4
GUIDED_BATCH_SECONDS = 40


@dataclass
class Job:
    name: str
    share: float
    command: list[str]
    is_guided: bool = False
    next_seed: int = 0
    cases: int = 0
    seconds: float = 0
    is_running: bool = False
    faults: list[str] = field(default_factory=list)

    def run(self, *arguments: str, seeds: range = range(0)) -> tuple[bool, str]:
        """Whether the command passed, and what it printed."""
        environment = os.environ | {"SHEERLEG_SEEDS": f"{seeds.start}..{seeds.stop}", "RUST_BACKTRACE": "0"}
        # A limit on processor time turns a hang into a fault.
        limited = ["prlimit", "--cpu=300", "--core=0", *self.command, *arguments]
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            child = subprocess.Popen(limited, stdout=output, stderr=output, env=environment, cwd=ROOT)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            self.seconds += usage.ru_utime + usage.ru_stime
            output.seek(0)
            return child.returncode == 0, output.read()

    def run_batch(self) -> None:
        if self.is_guided:
            passed, output = self.run(f"-max_total_time={GUIDED_BATCH_SECONDS}")
            self.cases += sum(map(int, re.findall(r"stat::number_of_executed_units: (\d+)", output)))
            if not passed:
                self.report("".join(re.findall(r"Test unit written to (\S+)", output)), output)
            return
        count = max(3, min(10 * self.cases, int(BATCH_SECONDS * self.cases / max(self.seconds, 0.001))))
        seeds = range(self.next_seed, self.next_seed + count)
        self.next_seed, self.cases = seeds.stop, self.cases + count
        passed, output = self.run(seeds=seeds)
        if passed and "1 passed" in output:
            return
        while len(seeds) > 1:
            half = seeds[: len(seeds) // 2]
            seeds = seeds[len(half) :] if self.run(seeds=half)[0] else half
        self.report(f"SHEERLEG_SEEDS={seeds.start}..{seeds.stop}", output)

    def report(self, case: str, output: str) -> None:
        self.faults.append(case)
        WORK.mkdir(exist_ok=True)
        log = WORK / f"{re.sub(r'[^a-z0-9]+', '-', self.name.lower())}-{len(self.faults)}.log"
        log.write_text(output)
        print(f"FAULT in {self.name}: {case}, see {log}", flush=True)


def kept(executable: Path, folder: Path) -> str:
    """A copy that a later build will not replace."""
    return str(shutil.copy(executable, tempfile.mkdtemp(dir=folder)))


def seeded_jobs(tests: list[tuple[str, str, str, float]], folder: Path, is_emulated: bool = False) -> list[Job]:
    cargo, runner, suffix = "cargo", [], ""
    if is_emulated:
        cargo, suffix = str(ROOT / ".ci" / "aarch64"), " (AArch64)"
        runner = subprocess.check_output([cargo, "--print-runner"], text=True).splitlines()[-1].split()
    choices = sorted({f"--package={test[0]}" for test in tests} | {f"--test={test[1]}" for test in tests})
    build = [cargo, "test", "--profile=campaign", "--no-run", "--message-format=json-render-diagnostics", *choices]
    lines = subprocess.check_output(build, cwd=ROOT, text=True).splitlines()
    binaries = {}
    for built in (json.loads(line) for line in lines if line.startswith("{")):
        if built.get("executable"):
            crate, name = Path(built["manifest_path"]).parent.name, built["target"]["name"]
            binaries[crate, name] = kept(built["executable"], folder)
    exactly = ["--include-ignored", "--exact"]
    return [
        Job(test + suffix, share, [*runner, binaries[package.removeprefix("sheerleg-"), binary], *exactly, test])
        for package, binary, test, share in tests
    ]


def guided_jobs(folder: Path) -> list[Job]:
    if not shutil.which("cargo-fuzz"):
        subprocess.check_call(["cargo", "install", "--locked", "cargo-fuzz"])
    # Generated code is beyond a sanitizer's sight, and without one the stable compiler will do.
    subprocess.check_call(["cargo", "fuzz", "build", "--sanitizer=none", "--codegen-units=16"], cwd=ROOT)
    corpus = ROOT / "fuzz" / "corpus"
    starters = ["cargo", "run", "--profile=campaign", "--package=sheerleg-differential", "--example=starters"]
    subprocess.check_call([*starters, str(corpus)], cwd=ROOT)
    jobs = []
    for name in sorted(source.stem for source in (ROOT / "fuzz" / "targets").glob("*.rs")):
        artifacts = ROOT / "fuzz" / "artifacts" / name
        artifacts.mkdir(parents=True, exist_ok=True)
        (corpus / name).mkdir(parents=True, exist_ok=True)
        binary = kept(next((ROOT / "fuzz" / "target").glob(f"*/release/{name}")), folder)
        options = ["-max_len=6000", "-timeout=120", "-print_final_stats=1", f"-artifact_prefix={artifacts}/"]
        samples = map(str, (ROOT / "fuzz" / "starters").glob(name))
        command = [binary, str(corpus / name), *samples, *options]
        jobs.append(Job(f"cargo fuzz: {name}", GUIDED_SHARE, command, is_guided=True))
    return jobs


def work(jobs: list[Job], seconds: float, lock: threading.Lock) -> None:
    while sum(job.seconds for job in jobs) < seconds and not (WORK / "stop").exists():
        with lock:
            ready = [job for job in jobs if not job.is_running and len(job.faults) < 3]
            if not ready:
                return
            job = min(ready, key=lambda job: job.seconds / job.share)
            job.is_running = True
        job.run_batch()
        job.is_running = False


def main() -> int:
    parts = ["host", "aarch64", "guided"]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"To end it early, make the file {WORK}/stop.")
    parser.add_argument("--minutes", type=float, default=120, help="processor time in all (default: 120)")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", default="", help="a pattern for the names of the generators and targets")
    parser.add_argument("--first-seed", type=int, default=random.randrange(1 << 40))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    (WORK / "stop").unlink(missing_ok=True)
    folder = Path(tempfile.mkdtemp(dir=WORK))
    jobs = []
    if "host" in options.parts:
        jobs += seeded_jobs(ON_BOTH_PROCESSORS + ON_THE_HOST, folder)
    if "aarch64" in options.parts:
        jobs += seeded_jobs(ON_BOTH_PROCESSORS, folder, is_emulated=True)
    if "guided" in options.parts:
        jobs += guided_jobs(folder)
    jobs = [job for job in jobs if re.search(options.only, job.name)]
    for job in jobs:
        job.next_seed = options.first_seed
    print(f"Seeds start at {options.first_seed}.", flush=True)

    lock = threading.Lock()
    with ThreadPoolExecutor(options.workers) as pool:
        list(pool.map(lambda _: work(jobs, 60 * options.minutes, lock), range(options.workers)))
    shutil.rmtree(folder)

    rows = [(job.name, job.cases, job.seconds, len(job.faults)) for job in jobs]
    rows.append(("All", sum(row[1] for row in rows), sum(row[2] for row in rows), sum(row[3] for row in rows)))
    print("| Generator | Cases | Processor seconds | Faults |\n|---|---|---|---|")
    for name, cases, seconds, faults in rows:
        print(f"| {name} | {cases:,} | {seconds:.0f} | {faults} |")
    return 1 if rows[-1][3] else 0


if __name__ == "__main__":
    sys.exit(main())
