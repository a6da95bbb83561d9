//! The examples at the end of each `--help`. The tests run those that use the repository's `examples/`.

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
  sheerleg run --dir input::/data --env LANG=C program.wasm /data/words.txt";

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
  sheerleg wast i32.wast memory.wast
  sheerleg wast spec/test/core";

pub const SCHEDULE: &str = "\
Examples:
  sheerleg schedule pipeline.json
  sheerleg schedule --format dot pipeline.json";

pub const CFG: &str = "\
Examples:
  sheerleg cfg --show dominators examples/collatz.sir
  sheerleg cfg --show regions --format dot --function count_primes examples/primes.wat
  sheerleg cfg --show loops --root start graph.dot";
