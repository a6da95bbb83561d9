//! The machine and its interpreter, which records types and counts calls and loops as it goes.
//!
//! Lua calls never nest on the native stack here: a waiting caller is a [`Frame`].

use std::io::Write;

use crate::bytecode::*;
use crate::error::{Error, Fault, Outcome, fault, unsupported};
use crate::heap::Heap;
use crate::jit::{Jit, Mode};
use crate::operations::{self, Arithmetic, Comparison};
use crate::syntax;
use crate::value::{Value, tag};

/// As in Lua.
const MAX_STACK: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The next instruction, or in a waiting frame its call.
    pub pc: Pc,
    /// Where its registers start in the stack.
    pub base: usize,
}

pub struct Machine<'a> {
    pub program: &'a Program,
    pub heap: Heap,
    pub jit: Jit,
    pub globals: Vec<Option<FunctionId>>,
    /// It reaches at least a [`WINDOW`] past the running frame's base.
    pub stack: Vec<Value>,
    pub callers: Vec<Frame>,
    /// The end of the values that an open [`Count`] stands for.
    pub top: usize,
    pub output: &'a mut dyn Write,
}

/// The frame to run next, unless the program has ended.
pub type Next = Result<Option<Frame>, Error>;

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, mode: Mode, output: &'a mut dyn Write) -> Self {
        let globals = (0..program.global_names.len()).map(|id| (id < BUILT_IN.len()).then_some(id as FunctionId));
        Machine {
            program,
            heap: Heap::new(mode == Mode::Stress),
            jit: Jit::new(program, mode),
            globals: globals.collect(),
            stack: vec![Value::NIL; 1 + WINDOW],
            callers: Vec::new(),
            top: 0,
            output,
        }
    }

    pub fn run(&mut self) -> Result<(), Error> {
        let mut next = Some(Frame { pc: 0, base: 1 });
        while let Some(mut frame) = next {
            let op = self.run_frame(&mut frame).map_err(|fault| self.blame(frame.pc, *fault))?;
            next = self.run_special(op, frame)?;
        }
        Ok(())
    }

    /// Runs up to an instruction that needs more than this frame's registers, and gives it.
    #[inline(always)]
    fn run_frame(&mut self, Frame { pc, base }: &mut Frame) -> Outcome<&'a Instruction> {
        let program = self.program;
        let registers: &mut [Value; WINDOW] = self.stack[*base..].first_chunk_mut().expect("a whole window");
        loop {
            let instruction @ Instruction { op, seen, .. } = &program.code[*pc as usize];
            macro_rules! read {
                ($operand:expr) => {
                    $operand.register().map_or_else(|| program.constant($operand), |at| registers[usize::from(at)])
                };
                // A constant's type needs no note.
                ($operand:expr, $seen:literal) => {
                    match $operand.register() {
                        Some(at) => seen[$seen].note(registers[usize::from(at)]),
                        None => program.constant($operand),
                    }
                };
            }
            macro_rules! write {
                ($to:expr, $value:expr) => {
                    registers[usize::from($to)] = $value
                };
            }
            macro_rules! arithmetic {
                ($op:ident, $it:ident) => {
                    write!($it.to, operations::arithmetic(Arithmetic::$op, read!($it.x, 0), read!($it.y, 1))?)
                };
            }
            macro_rules! jump {
                ($target:expr) => {{
                    *pc = $target;
                    continue;
                }};
            }
            macro_rules! test {
                ($op:ident, $it:ident) => {
                    if operations::compare(Comparison::$op, read!($it.x, 0), read!($it.y, 1))? == $it.when {
                        jump!($it.target)
                    }
                };
            }
            match *op {
                Op::Move { to, x } => write!(to, read!(x)),
                Op::Add(it) => arithmetic!(Add, it),
                Op::Subtract(it) => arithmetic!(Subtract, it),
                Op::Multiply(it) => arithmetic!(Multiply, it),
                Op::Divide(it) => arithmetic!(Divide, it),
                Op::FloorDivide(it) => arithmetic!(FloorDivide, it),
                Op::Modulo(it) => arithmetic!(Modulo, it),
                Op::Negate { to, x } => write!(to, operations::negate(read!(x, 0))?),
                Op::Not { to, x } => write!(to, Value::bool(!read!(x).is_true())),

                Op::Equal(it) => test!(Equal, it),
                Op::Less(it) => test!(Less, it),
                Op::LessEqual(it) => test!(LessEqual, it),
                Op::JumpIf { x, when, target } if read!(x, 0).is_true() == when => jump!(target),
                Op::JumpIf { .. } => {}
                Op::Jump { target } => jump!(target),
                Op::Loop { entry, .. } if self.jit.warm(entry) => return Ok(instruction),
                Op::Loop { target, .. } => jump!(target),
                Op::ForPrepare { at, exit } => {
                    let state = &mut registers[at.into()..][..3];
                    let [first, limit, step] = [0, 1, 2].map(|part| seen[part].note(state[part]));
                    let Some([first, limit, step]) = operations::prepare_for(first, limit, step)? else { jump!(exit) };
                    state.copy_from_slice(&[first, limit, step]);
                }
                Op::ForLoop { at, target, entry, .. } => {
                    let state = &mut registers[at.into()..][..3];
                    if let Some(index) = operations::advance_for(seen[0].note(state[0]), state[1], state[2]) {
                        state[0] = index;
                        if self.jit.warm(entry) {
                            return Ok(instruction);
                        }
                        jump!(target)
                    }
                }

                Op::Get(Binary { to, x, y }) => write!(to, seen[2].note(self.heap.get(read!(x, 0), read!(y, 1))?)),
                Op::Set { table, key, value } => {
                    self.heap.set(read!(table, 0), read!(key, 1), read!(value))?;
                    if self.heap.collection_is_due() {
                        return Ok(instruction);
                    }
                }
                Op::Length { to, x } => write!(to, self.heap.length(read!(x, 0))?),
                Op::Callee { to, global } => write!(to, callee(self.globals[global as usize], global)),

                Op::NewTable { .. } | Op::Fill { .. } | Op::Define { .. } => return Ok(instruction),
                Op::Call { .. } | Op::TailCall { .. } | Op::Return { .. } => return Ok(instruction),
            }
            *pc += 1;
        }
    }

    /// Finishes an instruction that may switch frames, collect or tier up.
    #[inline(always)]
    fn run_special(&mut self, instruction: &Instruction, frame @ Frame { pc, base }: Frame) -> Next {
        let top = self.top;
        let values = |first: usize, count: Count| first..count.map_or(top, |count| first + usize::from(count));
        let after = |at: Register| base + usize::from(at) + 1;
        match instruction.op {
            Op::Loop { target, entry } | Op::ForLoop { target, entry, .. } => {
                return self.tier_up(entry, Frame { pc: target, base });
            }
            Op::Set { .. } => self.collect_garbage(base),
            Op::NewTable { at, count, size } => {
                if self.heap.collection_is_due() {
                    self.collect_garbage(base);
                }
                let table = self.heap.new_table(&self.stack[values(after(at), count)], size as usize);
                self.stack[after(at) - 1] = table.value();
            }
            Op::Fill { at, count, start } => {
                let table = self.stack[after(at) - 1].as_table().expect("the table under construction");
                self.heap.fill(table, start as usize, &self.stack[values(after(at), count)]);
            }
            Op::Define { global, function } => self.define(global, function),
            Op::Call { at, args, .. } => {
                self.callers.push(frame);
                return self.call(pc, values(after(at), args));
            }
            Op::TailCall { at, args } => {
                let args = values(after(at), args);
                self.stack.copy_within(args.start - 1..args.end, base - 1);
                return self.call(pc, base..base + args.len());
            }
            Op::Return { at, count } => {
                let results = values(after(at) - 1, count);
                for (to, from) in (base - 1..).zip(results.clone()) {
                    self.stack[to] = self.stack[from];
                }
                return Ok(self.return_to_caller(base - 1 + results.len()));
            }
            _ => unreachable!("`run_frame` runs the others"),
        }
        Ok(Some(Frame { pc: pc + 1, base }))
    }

    #[inline(always)]
    fn call(&mut self, pc: Pc, args: std::ops::Range<usize>) -> Next {
        let (base, callee) = (args.start, self.stack[args.start - 1]);
        if callee.is_nil() {
            return Err(self.undefined(pc, &self.program.global_names[callee.bits as usize]));
        }
        let seen = &self.program.code[pc as usize].seen[0];
        seen.note(if args.is_empty() { Value::NIL } else { self.stack[base] });
        let result = match self.program.functions[callee.bits as usize] {
            Function::Lua(_) if base > MAX_STACK => fault("stack overflow"),
            Function::Lua(Body { start, params, entry, .. }) => {
                self.reserve_stack(base);
                for missing in args.end..base + usize::from(params) {
                    self.stack[missing] = Value::NIL;
                }
                let frame = Frame { pc: start, base };
                return if self.jit.warm(entry) { self.tier_up(entry, frame) } else { Ok(Some(frame)) };
            }
            Function::Print => {
                print(self.output, &self.stack[args]).map_err(Error::Output)?;
                return Ok(self.return_to_caller(base - 1));
            }
            Function::Floor => operations::floor(&self.stack[args]),
            Function::Sqrt => operations::sqrt(&self.stack[args]),
        };
        self.stack[base - 1] = result.map_err(|fault| self.blame(pc, *fault))?;
        Ok(self.return_to_caller(base))
    }

    /// Resumes the latest caller. Its results have replaced the callee, and end at `top`.
    #[inline(always)]
    pub fn return_to_caller(&mut self, top: usize) -> Option<Frame> {
        let Frame { pc, base } = self.callers.pop()?;
        match self.program.call_at(pc) {
            (at, Some(wanted)) => (top..base + at + usize::from(wanted)).for_each(|it| self.stack[it] = Value::NIL),
            (at, None) => {
                self.program.code[pc as usize].seen[1].insert(top - base - at);
                self.top = top;
            }
        }
        Some(Frame { pc: pc + 1, base })
    }

    #[inline]
    pub fn reserve_stack(&mut self, base: usize) {
        if self.stack.len() < base + WINDOW {
            self.stack.resize(base + 2 * WINDOW, Value::NIL);
        }
    }

    pub fn define(&mut self, global: GlobalId, function: FunctionId) {
        if self.globals[global as usize].replace(function) != Some(function) {
            self.jit.invalidate(global);
        }
    }

    /// Collects, with the interpreter's innermost frame at `base`.
    pub fn collect_garbage(&mut self, base: usize) {
        // Dead registers are either updated like live ones or cut off, so none ever dangles.
        self.stack.truncate(self.top.max(base + WINDOW));
        // SAFETY: values live in the stack and in compiled frames, and callers hold no others across this.
        unsafe {
            self.heap.collect(|visit| {
                self.stack.iter_mut().for_each(|value| visit(&mut value.tag));
                sheerleg::visit_references(visit);
            });
        }
    }

    #[cold]
    fn undefined(&self, pc: Pc, name: &str) -> Error {
        let message = match syntax::is_missing_library(name) {
            true => unsupported(&format!("library function '{name}'")),
            false => format!("attempt to call a nil value (global '{name}')"),
        };
        self.blame(pc, Fault { message, culprit: None })
    }

    #[cold]
    fn blame(&self, pc: Pc, Fault { message, culprit }: Fault) -> Error {
        let Source { line, names } = &self.program.sources[pc as usize];
        match culprit.and_then(|operand| names[operand].as_ref()) {
            Some(name) => Error::at(*line, format!("{message} ({name})")),
            None => Error::at(*line, message),
        }
    }
}

/// An undefined callee is a nil that remembers its global, for the error to name.
fn callee(function: Option<FunctionId>, global: GlobalId) -> Value {
    match function {
        Some(function) => Value { tag: tag::FUNCTION, bits: function.into() },
        None => Value { tag: tag::NIL, bits: global.into() },
    }
}

pub fn print(output: &mut dyn Write, values: &[Value]) -> std::io::Result<()> {
    for (index, value) in values.iter().enumerate() {
        write!(output, "{}{value}", if index == 0 { "" } else { "\t" })?;
    }
    writeln!(output)
}
