#!/usr/bin/env python3
"""Lists the pieces of folding, optimization and selection that the seeded generators never reach."""

import argparse
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from campaign import ON_BOTH_PROCESSORS, ON_THE_HOST, ROOT, seeded_jobs

WORK = ROOT / "target" / "coverage"
RULES = r"builder/(fold|vectors)\.rs|native/.*/lower/|division|x64/shuffle|opt/src/(peel|placement|thread|unroll)"
# Arms that only a fault could reach.
IMPOSSIBLE = r"unreachable!|panic!|assert"


def measure(llvm: Path, seconds: float) -> str:
    """Runs each generator in an instrumented build, and gives llvm-cov's report."""
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    # Through a wrapper, only this workspace's crates are instrumented and rebuilt.
    wrapper = WORK / "instrument"
    wrapper.write_text('#!/usr/bin/env bash\nexec "$@" -Cinstrument-coverage -Copt-level=1\n')
    wrapper.chmod(0o755)
    os.environ |= {"RUSTC_WORKSPACE_WRAPPER": str(wrapper), "LLVM_PROFILE_FILE": str(WORK / "%m.profraw")}
    jobs = seeded_jobs(ON_BOTH_PROCESSORS + ON_THE_HOST, WORK)
    for job in jobs:
        while job.seconds < seconds * job.share and not job.faults:
            job.run_batch()
    profile = WORK / "merged"
    subprocess.check_call([llvm / "llvm-profdata", "merge", "--sparse", "-o", profile, *WORK.glob("*.profraw")])
    objects = [f"--object={binary}" for binary in {job.command[0] for job in jobs}]
    return subprocess.check_output([llvm / "llvm-cov", "export", f"--instr-profile={profile}", *objects], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llvm", type=Path, help="a folder with the llvm-cov of the version that `rustc -vV` names")
    parser.add_argument("--seconds", type=float, default=4, help="processor time for each share (default: 4)")
    parser.add_argument("--files", default=RULES, help="a pattern for the files to report on")
    options = parser.parse_args()

    # A region of a generic function counts as reached if any instance reaches it.
    counts: dict[tuple[str, int, int, int, int], int] = {}
    for function in json.loads(measure(options.llvm, options.seconds))["data"][0]["functions"]:
        for line, column, last_line, end, count, file, *_ in function["regions"]:
            region = (function["filenames"][file], line, column, last_line, end)
            if re.search(options.files, region[0]):
                counts[region] = counts.get(region, 0) + count
    missed = {}
    for (path, line, column, last_line, end), count in sorted(counts.items()):
        text = "" if count else Path(path).read_text().splitlines()[line - 1]
        if text and not re.search(IMPOSSIBLE, text):
            missed[f"{os.path.relpath(path, ROOT)}:{line}"] = text[column - 1 : end - 1 if line == last_line else None]
    for place, text in missed.items():
        print(f"{place}: {text}")
    print(f"Reached {sum(map(bool, counts.values()))} of {len(counts)} regions. {len(missed)} lines have others.")


if __name__ == "__main__":
    main()
