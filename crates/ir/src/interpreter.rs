//! Runs a [`Module`] one node at a time: the plain judge of what a function means.
//!
//! Addresses are made up. Stack areas, memory and functions each get a range of their own, so a stray pointer is
//! noticed rather than followed.

mod raw;

use std::fmt;

use crate::{
    Block, Datum, Deoptimization, Edge, ExitFrame, FuncId, Function, Module, Node, Op, Pinned, Trap, Type, Value, eval,
    speculation,
};

const CODE_BASE: u64 = 1 << 40;
const STACK_BASE: u64 = 2 << 40;
const MEMORY_BASE: u64 = 3 << 40;
const DATA_BASE: u64 = 4 << 40;
/// What the live frames' values and stack areas may take before [`Trap::StackOverflow`].
const STACK_LIMIT: usize = 1 << 29;

/// Why the interpreter gave no results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program trapped, as its compiled code would.
    Trap(Trap),
    /// [`Interpreter::fuel`] ran out.
    OutOfFuel,
    /// A guard failed, and there is no [handler](Interpreter::handler).
    Deoptimized(Deoptimization),
    /// The program did something that has no defined result, or was called wrongly.
    Invalid(String),
}

impl From<Trap> for Stop {
    fn from(trap: Trap) -> Self {
        Stop::Trap(trap)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stop::Trap(trap) => trap.fmt(f),
            Stop::OutOfFuel => f.write_str("the interpreter ran out of fuel"),
            Stop::Deoptimized(exit) => exit.fmt(f),
            Stop::Invalid(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Stop {}

/// Runs functions without compiling them. Raw loads and stores reach only the live stack slots and the data objects.
///
/// ```
/// # use sheerleg_ir as sheerleg;
/// use sheerleg::{Interpreter, Module};
///
/// let module: Module = "sir 1
/// function square(x: i32) -> i32 {
///     y = mul x, x
///     return y
/// }".parse()?;
/// let square = module.find("square").unwrap();
/// assert_eq!(Interpreter::new(&module).call(square, &[7.into()])?, [49.into()]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Interpreter<'a> {
    /// What `memory_load` and `memory_store` reach. An access past its end traps. It starts empty.
    pub memory: Vec<u8>,
    /// The value of [`Pinned::Context`] when a call starts.
    pub context: u64,
    /// How many more nodes may run. It starts at `u64::MAX`.
    pub fuel: u64,
    /// What gives a function's results when one of its guards fails.
    pub handler: Option<Box<Handler<'a>>>,
    /// Whether every function counts as retired.
    pub retired: bool,
    module: &'a Module,
    pinned: [u64; 2],
    /// The values and stack areas of every live frame.
    values: Vec<u128>,
    stack: Vec<u8>,
    data: Vec<Vec<u8>>,
}

type Handler<'a> = dyn FnMut(&Deoptimization) -> Result<Vec<Datum>, Stop> + 'a;

struct Frame<'a> {
    id: FuncId,
    function: &'a Function,
    block: Block,
    next: usize,
    first_value: usize,
    stack_start: usize,
    depth: usize,
}

/// What leaves a frame.
enum Transfer {
    Call(FuncId, Vec<Datum>),
    TailCall(FuncId, Vec<Datum>),
    Return(Vec<Datum>),
}

impl<'a> Interpreter<'a> {
    /// An interpreter for this module.
    pub fn new(module: &'a Module) -> Self {
        let (memory, values, stack) = Default::default();
        Interpreter {
            memory,
            context: 0,
            fuel: u64::MAX,
            handler: None,
            retired: false,
            module,
            pinned: [0; 2],
            values,
            stack,
            data: raw::initial_data(module),
        }
    }

    /// Runs a function that calls no import.
    pub fn call(&mut self, function: FuncId, args: &[Datum]) -> Result<Vec<Datum>, Stop> {
        let module = self.module;
        self.call_with_host(function, args, |import, _, _| {
            Err(Stop::Invalid(format!("nothing supplies the import `{}`", module[import].name())))
        })
    }

    /// Runs a function. For each call of an import, `host` gets its id, the arguments and the memory.
    pub fn call_with_host(
        &mut self,
        function: FuncId,
        args: &[Datum],
        mut host: impl FnMut(FuncId, &[Datum], &mut Vec<u8>) -> Result<Vec<Datum>, Stop>,
    ) -> Result<Vec<Datum>, Stop> {
        let Some(declared) = self.module.get(function) else {
            return Err(Stop::Invalid(format!("function {} is not declared", function.index())));
        };
        check_types(args, &declared.signature().params, "arguments", declared.name())?;
        self.values.clear();
        self.stack.clear();
        self.pinned[Pinned::Context as usize] = self.context;
        self.pinned[Pinned::MemoryBase as usize] = MEMORY_BASE;

        let mut frames: Vec<Frame> = Vec::new();
        let mut transfer = Transfer::Call(function, args.to_vec());
        loop {
            // A frame takes its arguments, like a call's results, in the nodes that come next.
            let received = match transfer {
                Transfer::Call(callee, args) => match self.module[callee].body() {
                    Some(body) => {
                        frames.push(self.push_frame(callee, body, frames.len())?);
                        args
                    }
                    None => {
                        let (import, results) = (&self.module[callee], host(callee, &args, &mut self.memory)?);
                        check_types(&results, &import.signature().results, "results", import.name())?;
                        results
                    }
                },
                Transfer::Return(results) => {
                    self.pop_frame(&mut frames);
                    results
                }
                Transfer::TailCall(callee, args) => {
                    self.pop_frame(&mut frames);
                    transfer = Transfer::Call(callee, args);
                    continue;
                }
            };
            let Some(frame) = frames.last_mut() else { return Ok(received) };
            for datum in received {
                self.values[frame.first_value + frame.next] = datum.wide_bits();
                frame.next += 1;
            }
            transfer = self.run(frame)?;
        }
    }

    fn pop_frame(&mut self, frames: &mut Vec<Frame>) {
        let frame = frames.pop().expect("only a frame returns");
        self.values.truncate(frame.first_value);
        self.stack.truncate(frame.stack_start);
    }

    fn push_frame(&mut self, id: FuncId, function: &'a Function, depth: usize) -> Result<Frame<'a>, Trap> {
        let (first_value, stack_start) = (self.values.len(), self.stack.len().next_multiple_of(16));
        let (value_end, stack_end) =
            (first_value + function.nodes().len(), stack_start + function.stack_bytes() as usize);
        if value_end * size_of::<u128>() + stack_end + depth * size_of::<Frame>() > STACK_LIMIT {
            return Err(Trap::StackOverflow);
        }
        self.stack.resize(stack_end, 0);
        self.values.extend(function.nodes.iter().map(|(value, node)| match node.op {
            Op::StackAddress => (STACK_BASE + stack_start as u64 + u64::from(node.number())).into(),
            Op::FunctionAddress => (CODE_BASE + node.callee().index() as u64).into(),
            _ => function.constant(value).map_or(0, Datum::wide_bits),
        }));
        Ok(Frame { id, function, block: Function::ENTRY, next: 0, first_value, stack_start, depth })
    }

    /// Runs a frame until it calls or returns.
    fn run(&mut self, frame: &mut Frame) -> Result<Transfer, Stop> {
        let f = frame.function;
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
            let value = Value::new(frame.next);
            let node = &f[value];
            frame.next += 1;
            let read = |value: Value| self.read(frame, value);
            let read_all = |values: &[Value]| values.iter().map(|&value| read(value)).collect::<Vec<_>>();
            let result = match node.op {
                Op::Const | Op::VectorConst | Op::StackAddress | Op::FunctionAddress => continue,
                Op::Param | Op::Nop | Op::ProbeStack => continue,
                Op::Select => read(if read(node.x()).bits() != 0 { node.y() } else { node.z() }).wide_bits(),
                Op::VectorUnary | Op::VectorBinary | Op::VectorTernary => {
                    eval::vector(node.shaped(), &read_all(f.operands(value))).wide_bits()
                }
                Op::FrameToken => frame.depth as u128 + 1,
                Op::Load | Op::MemoryLoad => self.load(node, read(node.x()).bits())?,
                Op::Store | Op::MemoryStore => {
                    let stored = read(node.y()).wide_bits().to_le_bytes();
                    let bytes = self.bytes(node, read(node.x()).bits())?;
                    bytes.copy_from_slice(&stored[..bytes.len()]);
                    continue;
                }
                Op::Fma => eval::fma(read(node.x()), read(node.y()), read(node.z())).wide_bits(),
                op if op.is_bulk() => {
                    self.copy_or_fill(node, read(node.x()).bits(), read(node.y()).bits())?;
                    continue;
                }
                Op::Fence => continue,
                Op::DataAddress => raw::data_address(node.data()).into(),
                op if op.is_atomic() => self.atomic(node, &read_all(f.operands(value)))?,
                Op::GetPinned => self.pinned[node.pinned() as usize].into(),
                Op::SetPinned => {
                    self.pinned[node.pinned() as usize] = read(node.x()).bits();
                    continue;
                }
                Op::Call => return Ok(Transfer::Call(node.callee(), read_all(f.operands(value)))),
                Op::TailCall => return Ok(Transfer::TailCall(node.callee(), read_all(f.operands(value)))),
                Op::CallIndirect | Op::TailCallIndirect => {
                    let args = f.call_arguments(value);
                    let callee = self.resolve(f, value, read(f.operands(value)[args.len()]).bits())?;
                    let transfer = if node.op.is_tail_call() { Transfer::TailCall } else { Transfer::Call };
                    return Ok(transfer(callee, read_all(args)));
                }
                Op::Intrinsic => return Err(Stop::Invalid("the interpreter cannot run an `intrinsic`".into())),
                Op::Return => return Ok(Transfer::Return(read_all(f.operands(value)))),
                Op::FrameState => continue,
                Op::Guard if read(node.x()).bits() != 0 => continue,
                Op::Guard => return self.deoptimize(frame, node),
                Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => {
                    match speculation::checked(node.op, read(node.x()), read(node.y())) {
                        Some(result) => result.wide_bits(),
                        None => return self.deoptimize(frame, node),
                    }
                }
                Op::IsRetired => self.retired.into(),
                Op::AddressOf | Op::ReferenceAt => read(node.x()).wide_bits(),
                Op::TrapIf if read(node.x()).bits() == 0 => continue,
                Op::TrapIf | Op::Trap => return Err(node.trap().into()),
                Op::Jump | Op::Branch | Op::Switch => {
                    self.follow(frame, self.chosen_edge(frame, value));
                    continue;
                }
                op if op.arity() == Some(2) => eval::binary(op, read(node.x()), read(node.y()))?.wide_bits(),
                op => eval::unary(op, node.ty, read(node.x()))?.wide_bits(),
            };
            self.values[frame.first_value + value.index()] = result;
        }
    }

    fn deoptimize(&mut self, frame: &Frame, check: &Node) -> Result<Transfer, Stop> {
        let f = frame.function;
        let frames = f.state_chain(check.state()).map(|state| f.state_parts(state)).map(|parts| ExitFrame {
            function: parts.function,
            position: parts.position,
            values: parts.values.iter().map(|&value| self.read(frame, value)).collect(),
        });
        let mut frames: Vec<_> = frames.collect();
        frames.reverse();
        let context = self.pinned[Pinned::Context as usize];
        let exit = Deoptimization { function: frame.id, reason: check.reason(), context, frames };
        let Some(handler) = &mut self.handler else { return Err(Stop::Deoptimized(exit)) };
        let results = handler(&exit)?;
        check_types(&results, &f.signature().results, "results", self.module[frame.id].name())?;
        Ok(Transfer::Return(results))
    }

    fn read(&self, frame: &Frame, value: Value) -> Datum {
        Datum::from_wide_bits(frame.function[value].ty, self.values[frame.first_value + value.index()])
    }

    fn chosen_edge(&self, frame: &Frame, terminator: Value) -> Edge {
        let (f, node) = (frame.function, &frame.function[terminator]);
        let index = match node.op {
            Op::Branch => usize::from(self.read(frame, node.x()).bits() == 0),
            Op::Switch => {
                let cases = f.cases(terminator);
                cases[(self.read(frame, node.x()).bits() as usize).min(cases.len() - 1)] as usize
            }
            _ => 0,
        };
        f.outgoing(frame.block).nth(index).expect("a terminator has its edges")
    }

    fn follow(&mut self, frame: &mut Frame, edge: Edge) {
        let f = frame.function;
        let passed: Vec<_> = f.arguments(edge).map(|(param, arg)| (param, self.read(frame, arg))).collect();
        for (param, datum) in passed {
            self.values[frame.first_value + param.index()] = datum.wide_bits();
        }
        frame.block = f.target(edge);
        frame.next = f.blocks[frame.block].start as usize;
    }

    fn resolve(&self, caller: &Function, call: Value, address: u64) -> Result<FuncId, Stop> {
        let index = address.wrapping_sub(CODE_BASE);
        if index >= self.module.len() as u64 {
            return Err(Stop::Invalid(format!("an indirect call goes to {address:#x}, which is no function")));
        }
        let id = FuncId::new(index as usize);
        let (name, wanted) = (self.module[id].name(), self.module[id].signature());
        if !caller.call_matches(call, wanted) {
            let found = caller.call_signature(call);
            return Err(Stop::Invalid(format!("`{name}` is called as {found}, but it is {wanted}")));
        }
        Ok(id)
    }

    fn load(&mut self, node: &Node, address: u64) -> Result<u128, Stop> {
        let bits = self.bytes(node, address)?.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let signed = node.access().narrow.filter(|narrow| narrow.is_signed());
        let unused = signed.map_or(0, |narrow| 128 - narrow.bits());
        Ok(((bits << unused) as i128 >> unused) as u128)
    }

    fn copy_or_fill(&mut self, node: &Node, to: u64, what: u64) -> Result<(), Stop> {
        let ([load, store], length) = (node.op.load_and_store(), node.byte_count() as usize);
        let bytes =
            if node.op.is_copy() { self.run_at(load, what, length)?.to_vec() } else { vec![what as u8; length] };
        self.run_at(store, to, length)?.copy_from_slice(&bytes);
        Ok(())
    }

    /// The bytes that a load or store touches.
    fn bytes(&mut self, node: &Node, address: u64) -> Result<&mut [u8], Stop> {
        let access = node.access();
        self.run_at(node.op, address.wrapping_add(access.offset.into()), access.bits(node.ty) as usize / 8)
    }

    fn run_at(&mut self, op: Op, address: u64, length: usize) -> Result<&mut [u8], Stop> {
        if matches!(op, Op::Load | Op::Store) {
            return self.raw_bytes(op, address, length);
        }
        let start = self.pinned[Pinned::MemoryBase as usize].wrapping_sub(MEMORY_BASE).wrapping_add(address);
        part(&mut self.memory, start, length).ok_or(Trap::MemoryOutOfBounds.into())
    }
}

fn part(bytes: &mut [u8], start: u64, length: usize) -> Option<&mut [u8]> {
    bytes.get_mut(usize::try_from(start).ok()?..)?.get_mut(..length)
}

fn check_types(values: &[Datum], wanted: &[Type], role: &str, function: &str) -> Result<(), Stop> {
    let found = values.iter().map(|datum| datum.ty());
    if found.clone().eq(wanted.iter().copied()) {
        return Ok(());
    }
    let (wanted, found) = (crate::types::list(wanted.iter().copied()), crate::types::list(found));
    Err(Stop::Invalid(format!("the {role} of `{function}` must be ({wanted}), not ({found})")))
}
