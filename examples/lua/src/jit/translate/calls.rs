//! Calls and returns. A callee is always a constant: the code is retired if its global changes.

use std::mem::offset_of;

use sheerleg::{Type, Value};

use super::guards::{exchange, field};
use super::registers::{Known, Typed};
use super::{Step, Translator};
use crate::bytecode::{Body, Count, Function, FunctionId, GlobalId, Pc, Register, Seen};
use crate::interpreter::{Frame, Machine};
use crate::jit::deoptimize::Reason;
use crate::jit::{EXCHANGE, link};
use crate::value::tag;

/// In instructions, the largest callee to inline, and the most to inline in all.
const SMALL_CALLEE: Pc = 60;
const INLINING_BUDGET: Pc = 600;
const MAX_INLINING_DEPTH: usize = 4;
/// How many copies of a recursive function may be inlined into each other.
const MAX_RECURSION: usize = 2;

impl Translator<'_> {
    pub(super) fn callee(&mut self, to: Register, global: GlobalId) -> Step {
        let Some(function) = self.input.globals[global as usize] else { return self.exit(Reason::Feedback) };
        self.assumed.insert(global);
        let callee = self.known_callee(function);
        self.write(to, callee)
    }

    pub(super) fn call(&mut self, at: Register, args: Count, results: Count) -> Step {
        let (id, function) = self.function_in(at)?;
        let Function::Lua(body) = function else {
            let values = self.built_in(function, at, args)?;
            self.write_list(self.slot(at), &values);
            return Some(());
        };
        let args = self.read_list(at + 1, args);
        if !self.should_inline(id, body) {
            return self.call_compiled(at, body, &args, results);
        }
        // Inlining is what the interpreter does for a call, done to the context.
        self.forget_dead();
        self.at.callers.push(self.at.frame);
        self.at.frame.base = self.slot(at + 1);
        self.at.known.resize(self.at.frame.base + args.len(), Known::NIL);
        self.jump(body.start)
    }

    /// A tail call is a jump, to whichever function.
    pub(super) fn tail_call(&mut self, at: Register, args: Count) -> Step {
        let (_, function) = self.function_in(at)?;
        let Function::Lua(body) = function else {
            let results = self.built_in(function, at, args)?;
            return self.return_values(&results);
        };
        self.offer_failure();
        let args = self.read_list(at + 1, args);
        self.write_list(self.at.frame.base, &args);
        self.jump(body.start)
    }

    pub(super) fn return_values(&mut self, results: &[Typed]) -> Step {
        if let Some(caller) = self.at.callers.pop() {
            self.write_list(self.at.frame.base - 1, results);
            self.at.frame = caller;
            return self.jump(caller.pc + 1);
        } else if results.len() > EXCHANGE {
            return self.exit(Reason::Leave);
        }
        let machine = self.machine();
        for (index, &result) in results.iter().enumerate().skip(1) {
            self.store_value(machine, exchange(index), result);
        }
        let ([tag, bits], count) = (self.words(results.first()), self.b.constant(results.len() as u64));
        self.b.ret(&[tag, bits, count]);
        None
    }

    /// The callee, if this call has ever run.
    fn function_in(&mut self, at: Register) -> Step<(FunctionId, Function)> {
        match self.at.known.get(self.slot(at)) {
            Some(&Known::Callee(id)) if !self.current().seen[0].kinds().is_empty() => {
                Some((id, self.input.program.functions[id as usize]))
            }
            _ => self.exit(Reason::Feedback),
        }
    }

    fn built_in(&mut self, function: Function, at: Register, args: Count) -> Step<Vec<Typed>> {
        let args = self.read_list(at + 1, args);
        let result = match function {
            Function::Print if args.len() <= EXCHANGE => {
                self.perform(&args);
                return Some(Vec::new());
            }
            Function::Floor if !args.is_empty() => match self.read_number((at + 1).into(), 0)? {
                Typed { known: Known::INT, bits, .. } => bits,
                Typed { bits, .. } => {
                    let whole = self.b.ffloor(bits);
                    self.whole_to_int(whole)
                }
            },
            Function::Sqrt if !args.is_empty() => {
                let number = self.read_number((at + 1).into(), 0)?;
                let float = self.float(number);
                self.b.fsqrt(float)
            }
            _ => return self.exit(Reason::Leave),
        };
        Some(vec![self.number(result)])
    }

    /// Every version of a call gets the same answer, so an early one cannot use up the budget of a hotter one.
    fn should_inline(&mut self, id: FunctionId, body: Body) -> bool {
        let chain: Vec<Frame> = self.at.callers.iter().copied().chain([self.at.frame]).collect();
        let copies = chain.iter().filter(|frame| (body.start..body.end).contains(&frame.pc)).count();
        let size = body.end - body.start;
        let suits = size <= SMALL_CALLEE && chain.len() <= MAX_INLINING_DEPTH && copies <= MAX_RECURSION;
        *self.inlining.entry((chain, id)).or_insert_with(|| {
            let fits = suits && self.inlined_size + size <= INLINING_BUDGET;
            self.inlined_size += if fits { size } else { 0 };
            fits
        })
    }

    fn call_compiled(&mut self, at: Register, callee: Body, args: &[Typed], wanted: Count) -> Step {
        // When the native stack runs low, its frames move to the interpreter's, which frees it.
        let machine = self.machine();
        let floor = self.b.load(Type::I64, machine, field(offset_of!(Machine, jit.stack_floor)));
        let has_room = self.b.gt_u(self.stack_marker, floor);
        self.require_or_leave(has_room);

        let signature = link::lua_signature(callee.params);
        let words: Vec<_> = (0..callee.params.into()).flat_map(|index: usize| self.words(args.get(index))).collect();
        let returned = if callee.entry == self.input.entry && !self.input.stress {
            self.b.call(link::body(), &signature, &words)
        } else {
            let cell = std::ptr::from_ref(&self.input.addresses[callee.entry as usize]).expose_provenance();

            let address = self.b.load(Type::I64, cell, field(0));
            let is_compiled = self.b.ne(address, 0);
            self.require_or_leave(is_compiled);
            self.b.call_indirect(address, &signature, &words)
        };
        let returned = [returned[0], returned[1], returned[2]];

        self.forget_dead();
        self.at.known.truncate(self.slot(at));
        let [tag, bits, count] = self.checkpoint_with(returned);
        let first = Typed::any([tag, bits]);
        let (waiting, unwinding) = (self.state_of_slots(), self.tag(tag::UNWINDING));
        let has_returned = self.b.ne(first.tag, unwinding);
        self.guard_with(has_returned, waiting, Reason::Unwinding);

        if let Some(wanted) = wanted {
            return self.receive(at, first, count, wanted.into());
        }
        let counts = &self.current().seen[1];
        for expected in (0..Seen::MANY).filter(|&it| counts.contains(it)) {
            let guess = self.b.constant(expected as u64);
            let is_right = self.b.eq(count, guess);
            self.side_path(is_right, true, false, |it| it.receive(at, first, guess, expected))?;
        }
        let machine = self.machine();
        self.store_value(machine, exchange(0), first);
        self.b.store(machine, count, field(offset_of!(Machine, jit.result_count)));
        self.b.deoptimize(waiting, Reason::ResultCount as u16);
        None
    }

    /// Takes `wanted` of a call's `count` results.
    fn receive(&mut self, at: Register, first: Typed, count: Value, wanted: usize) -> Step {
        let mut results = vec![first];
        for index in 1..wanted.min(EXCHANGE) {
            let (machine, nil) = (self.machine(), self.tag(tag::NIL));
            let (value, is_present) = (self.load_value(machine, exchange(index)), self.b.lt_u(index, count));
            results.push(Typed { tag: self.b.select(is_present, value.tag, nil), ..value });
        }
        results.truncate(wanted);
        self.write_list(self.slot(at), &results);
        self.continue_unless_retired()
    }

    /// A value as it crosses a call. A missing one is nil.
    fn words(&mut self, value: Option<&Typed>) -> [Value; 2] {
        let value = value.copied().unwrap_or_else(|| self.constant(crate::value::Value::NIL));
        let Typed { tag, bits, .. } = self.widen(value);
        [tag, bits]
    }
}
