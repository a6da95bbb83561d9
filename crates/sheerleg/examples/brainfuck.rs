//! A Brainfuck compiler with no `unsafe`. The tape is a guarded memory, so leaving it traps and nothing checks bounds.
//!
//!     cargo run --example brainfuck [FILE]

use std::error::Error;
use std::io::{self, Read, Write};
use std::sync::Mutex;

use sheerleg::{Access, Builder, GuardedMemory, Hosts, Module, Narrow, Program, Signature, Type};

const TAPE_BYTES: usize = 1 << 16;
const CELL: Access = Access::at(0).narrow(Narrow::U8);
/// Counts up to the letter A, and prints it and the 25 that follow.
const ALPHABET: &str = "+++++[>+++++++++++++>+++++>++<<<-]>>+[<.+>-]>.";

fn main() -> Result<(), Box<dyn Error>> {
    let source = std::env::args_os().nth(1).map_or(Ok(ALPHABET.into()), std::fs::read)?;
    run(&source, io::stdin(), io::stdout())
}

fn run(
    source: &[u8],
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
) -> Result<(), Box<dyn Error>> {
    let (mut module, mut hosts) = (Module::new(), Hosts::new());
    let (input, output) = (Mutex::new(io::BufReader::new(input).bytes()), Mutex::new(output));
    // An error from either closure stops the program, and comes out of `call`. The end of the input reads as zero.
    let get = hosts.declare(&mut module, "get", move || input.lock().unwrap().next().unwrap_or(Ok(0)).map(u32::from));
    let put = hosts.declare(&mut module, "put", move |byte: u32| {
        let mut output = output.lock().unwrap();
        output.write_all(&[byte as u8]).and_then(|()| output.flush())
    });

    let mut b = Builder::new(&Signature::new(&[], &[]));
    let (head, mut open_loops) = (b.variable_with(0), Vec::new());
    for (position, &command) in source.iter().enumerate() {
        let step = if matches!(command, b'+' | b'>') { 1 } else { -1 };
        match command {
            // The builder folds a run of these into one addition.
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
    }
    if let Some((_, position)) = open_loops.pop() {
        return Err(format!("the [ at byte {position} has no ]").into());
    }
    b.ret(&[]);

    let main = module.add("main", b.finish()?)?;
    let main = Program::new(&module, &hosts)?.sandboxed::<(), ()>(main)?;
    Ok(main.call(&mut GuardedMemory::with_size(TAPE_BYTES)?, ())?)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn output_of(source: &str, input: &'static str) -> Result<String, String> {
        let (reader, writer) = io::pipe().unwrap();
        run(source.as_bytes(), input.as_bytes(), writer).map_err(|error| error.to_string())?;
        Ok(io::read_to_string(reader).unwrap())
    }

    #[test]
    fn programs_run() {
        assert_eq!(output_of(ALPHABET, "").unwrap(), "ABCDEFGHIJKLMNOPQRSTUVWXYZ\n");
        assert_eq!(output_of("reverse >,[>,]<[.<]", "stressed").unwrap(), "desserts");
        assert_eq!(output_of("cells wrap -[->+<]>++.", "").unwrap(), "\u{1}");
        assert_eq!(output_of(&format!("+{}-{}.", "[".repeat(2000), "]".repeat(2000)), "").unwrap(), "\0");
    }

    #[test]
    fn mistakes_are_errors() {
        assert_eq!(output_of("<+", "").unwrap_err(), "out of bounds memory access");
        assert_eq!(output_of("+[>+]", "").unwrap_err(), "out of bounds memory access");
        assert_eq!(output_of("+[[]", "").unwrap_err(), "the [ at byte 1 has no ]");
        assert_eq!(output_of("[]]", "").unwrap_err(), "the ] at byte 2 has no [");
    }
}
