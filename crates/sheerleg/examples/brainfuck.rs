//! A Brainfuck compiler in one pass. The tape is a guarded memory, so leaving it traps and nothing checks bounds.
//!
//!     cargo run --example brainfuck [FILE]

#![forbid(unsafe_code)]

use std::io::{self, BufReader, Read, Write};
use std::sync::Mutex;

use sheerleg::{Access, Builder, GuardedMemory, Hosts, Module, Narrow, Order, Program, Sandboxed, Signature, Type};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The memory rounds this up to whole pages.
const CELLS: usize = 30_000;
const CELL: Access = Access::at(0).narrow(Narrow::U8);
/// Counts up to the letter A, and prints it and the 25 that follow.
const ALPHABET: &str = "+++++[>+++++++++++++>+++++>++<<<-]>>+[<.+>-]>.";

fn main() -> Result<()> {
    let source = std::env::args_os().nth(1).map_or(Ok(ALPHABET.into()), std::fs::read)?;
    run(&compile(&source, io::stdin(), io::stdout())?)
}

fn run(program: &Sandboxed<(), ()>) -> Result<()> {
    program.call(&mut GuardedMemory::with_size(CELLS)?, ()).map_err(|error| {
        let position = error.backtrace().frames.iter().find_map(|frame| frame.positions.first());
        position.map_or_else(|| error.to_string(), |byte| format!("{error} at byte {byte}")).into()
    })
}

fn compile(
    source: &[u8],
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> Result<Sandboxed<(), ()>> {
    let (mut module, mut hosts) = (Module::new(), Hosts::new());
    // Any thread may call a program, so what its closures change needs a lock. An error from either stops it.
    let (input, output) = (Mutex::new(BufReader::new(input).bytes()), Mutex::new(output));
    let get = hosts.declare(&mut module, "get", move || input.lock().unwrap().next().unwrap_or(Ok(0)).map(u32::from));
    let put = hosts.declare(&mut module, "put", move |byte: u32| {
        let mut output = output.lock().unwrap();
        output.write_all(&[byte as u8]).and_then(|()| output.flush())
    });

    let mut b = Builder::default();
    b.start(&Signature::new(&[], &[]), Order::Promised);
    let (head, mut open_loops, mut position) = (b.variable_with(0), Vec::new(), 0);
    // The builder removes no store, so each run of `+` or `-` is taken as one.
    for commands in source.chunk_by(|command, next| command == next && b"+-<>".contains(command)) {
        b.set_position(position);
        let count = i32::try_from(commands.len())?;
        let step = if matches!(commands[0], b'+' | b'>') { count } else { -count };
        match commands[0] {
            b'>' | b'<' => {
                let moved = b.add(head, step);
                b.set(head, moved);
            }
            b'+' | b'-' => {
                let cell = b.memory_load(Type::I32, head, CELL);
                let changed = b.add(cell, step);
                b.memory_store(head, changed, CELL);
            }
            b'.' => {
                let cell = b.memory_load(Type::I32, head, CELL);
                b.call(put, module[put].signature(), &[cell]);
            }
            b',' => {
                let byte = b.call(get, module[get].signature(), &[])[0];
                b.memory_store(head, byte, CELL);
            }
            b'[' => {
                let open = b.begin_loop();
                let cell = b.memory_load(Type::I32, head, CELL);
                b.jump_unless(cell, open.exit);
                open_loops.push((open, position));
            }
            b']' => b.end_loop(open_loops.pop().ok_or_else(|| format!("the ] at byte {position} has no ["))?.0),
            _ => {}
        }
        position += count.cast_unsigned();
    }
    if let Some((_, position)) = open_loops.pop() {
        return Err(format!("the [ at byte {position} has no ]").into());
    }
    b.ret(&[]);

    let main = module.add("main", b.finish()?)?;
    Ok(Program::new(&module, &hosts)?.sandboxed(main)?)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn output_of(source: &str, input: &'static str) -> Result<String> {
        let (reader, writer) = io::pipe()?;
        run(&compile(source.as_bytes(), input.as_bytes(), writer)?)?;
        Ok(io::read_to_string(reader)?)
    }

    #[test]
    fn programs_run() {
        assert_eq!(output_of(ALPHABET, "").unwrap(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ\n");
        assert_eq!(output_of("reverse >,[>,]<[.<]", "stressed").unwrap(), "desserts");
        assert_eq!(output_of("cells wrap -[->+<]>++.", "").unwrap(), "\u{1}");
        assert_eq!(output_of(&format!("{}+.", ">".repeat(CELLS - 1)), "").unwrap(), "\u{1}");
        assert_eq!(output_of(&format!("+{}-{}.", "[".repeat(2000), "]".repeat(2000)), "").unwrap(), "\0");
    }

    #[test]
    fn mistakes_are_errors_that_say_where() {
        for (source, message) in [
            ("><<<+", "out of bounds memory access at byte 4"),
            ("++[>+]", "out of bounds memory access at byte 4"),
            ("+[[]", "the [ at byte 1 has no ]"),
            ("[]]", "the ] at byte 2 has no ["),
        ] {
            assert_eq!(output_of(source, "").unwrap_err().to_string(), message);
        }
    }
}
