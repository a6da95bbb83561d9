//! The examples at the end of each `--help`. The tests run them all.

pub const COMMANDS: &str = "\
Examples:
  sheerleg run examples/primes.wat
  sheerleg compile --emit asm examples/collatz.sir
  sheerleg compile --help

Exit status: the guest's own, 134 for a trap, 1 for bad input, 2 for bad usage.";

pub const RUN: &str = "\
Examples:
  sheerleg run examples/primes.wat
  sheerleg run --invoke count_primes examples/primes.wat 1000
  sheerleg run --invoke steps examples/collatz.sir 27
  sheerleg run --dir examples::/data --env LANG=C examples/cat.wat loop.dot";

pub const COMPILE: &str = "\
Examples:
  sheerleg compile --timings --threads 1 examples/primes.wat
  sheerleg compile --emit ir examples/primes.wat
  sheerleg compile --emit asm --function count_primes examples/primes.wat
  sheerleg compile --emit asm --target aarch64 examples/collatz.sir
  sheerleg compile --emit object -o steps.o examples/collatz.sir
  sheerleg compile --emit html -o steps.html examples/collatz.sir";

pub const WAST: &str = "\
Examples:
  sheerleg wast examples/divide.wast
  sheerleg wast --rewrite examples";

pub const SCHEDULE: &str = "\
Examples:
  sheerleg schedule examples/seven.pipeline
  sheerleg schedule --format dot examples/seven.pipeline";

pub const CFG: &str = "\
Examples:
  sheerleg cfg --show dominators examples/collatz.sir
  sheerleg cfg --show regions --format dot --function count_primes examples/primes.wat
  sheerleg cfg --show loops --root test examples/loop.dot";
