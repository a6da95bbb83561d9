//! The `sheerleg` command.

fn main() {}
