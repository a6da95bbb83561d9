//! The builder: checks each operation, names the client's mistakes, and hands the rest to the [reducers](crate::reduce).
//!
//! With [`Order::Any`] it only checks and records, and `finish` replays the record through the copier.

mod arithmetic;
mod atomics;
mod blocks;
mod bulk;
mod calls;
mod compare_bytes;
mod entries;
mod guards;
mod labels;
mod late_phis;
mod limits;
mod loads;
mod loops;
mod on_demand;
mod operands;
mod overflow;
mod positions;
mod promises;
mod reinterpret;
mod sparse_switch;
mod stamps;
mod states;
mod structured;
mod terminators;
mod variables;
mod vectors;
mod wide;

use std::mem;
use std::panic::Location;

use sheerleg_flow::{IdMap, Snapshot, VariableTable};

pub use labels::{JumpTarget, Label};
pub(crate) use loops::Entry;
pub use operands::Operand;
pub use states::{FrameState, StateVariable};
pub use structured::{ArmResult, If, Loop};
pub use wide::Wide;

use crate::error::Place;
use crate::prune::Pruner;
use crate::reduce::Reducer;
use crate::{
    Block, BuildError, BuildErrorKind, Cancel, Copier, Datum, Function, Node, Op, Signature, Type, Typing, Value,
    Variable,
};

/// The order in which a client fills its blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Any order, and any control flow.
    #[default]
    Any,
    /// Faster, because the function is optimized as it is built. The client binds a label after every jump to it,
    /// except the jumps that close a loop, and binds each loop's only entry with [`Builder::bind_loop`].
    Promised,
}

/// Builds one [`Function`] at a time.
///
/// Code goes into the open block, which a terminator closes; [`bind`](Builder::bind) opens the next. No method
/// fails: the first mistake is kept, and [`finish`](Builder::finish) returns it. It is a mistake to use a value,
/// variable or label of another function. That is told by their numbers, so these do not count from zero.
///
/// ```
/// # use sheerleg_ir as sheerleg;
/// use sheerleg::{Builder, Signature, Type};
///
/// // The sum of 0..n.
/// let mut b = Builder::new(&Signature::new(&[Type::I32], &[Type::I32]));
/// let sum = b.variable_with(0);
/// b.for_range(0, b.param(0), |b, index, _| {
///     let more = b.add(sum, index);
///     b.set(sum, more);
/// });
/// let total = b.get(sum);
/// b.ret(&[total]);
/// assert_eq!(b.finish()?.block_count(), 4);
/// # Ok::<(), sheerleg_ir::BuildError>(())
/// ```
#[derive(Default)]
pub struct Builder {
    pub(crate) out: Reducer,
    recording: bool,
    /// Set while the copier drives, whose input has been checked already.
    pub(crate) trusted: bool,
    /// Set if the copier lets a client drive meanwhile, so that dominance must be checked after all.
    pub(crate) is_lent: bool,
    /// Set while a branch on a constant must keep both edges, lest a loop's header go while its other entries stay.
    pub(crate) keeps_edges: bool,
    pub(crate) stamp: stamps::Stamp,
    stamps: stamps::Stamps,
    state: State,
    /// The variables at each block's end.
    exits: IdMap<Block, Snapshot>,
    labels: IdMap<Label, labels::LabelData>,
    /// Labels' parameter types, and edges' arguments until their label is bound.
    label_types: Vec<Type>,
    passed: Vec<Value>,
    snapshots: Vec<Snapshot>,
    variables: VariableTable<Value>,
    declared: IdMap<Variable, variables::Declared>,
    /// The variables that the loop being bound lists.
    listed: Vec<Variable>,
    on_demand: on_demand::OnDemand,
    promises: promises::LoopPromises,
    /// Phis that a back edge brings no value for.
    partial_phis: Vec<(Value, Variable)>,
    phi_budget: u64,
    other_phi_steps: u64,
    /// How far the client has lowered the limit on size.
    forgone_size: usize,
    states: states::States,
    cancel: Option<Cancel>,
    /// What `bind` and the calls lend to the client.
    received: Vec<Value>,
    pub(crate) place: Place,
    /// While recording, the place of each node.
    places: IdMap<Value, Place>,
    error: Option<BuildError>,
    pruner: Pruner,
    replay: Option<Box<(Copier, Function)>>,
    /// One for each inlined call within another.
    #[expect(clippy::vec_box, reason = "each is large, and is taken out for every call")]
    pub(crate) spare_copiers: Vec<Box<Copier>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    Open,
    /// A block is open that nothing reaches, or a mistake was made. Operations are checked and dropped.
    Unreachable,
    #[default]
    Closed,
}

impl Builder {
    /// Starts a function whose blocks may come in any order. Its entry block is open.
    pub fn new(signature: &Signature) -> Self {
        let mut builder = Builder::default();
        builder.start(signature, Order::Any);
        builder
    }

    /// Starts a function, reusing this builder's memory.
    pub fn start(&mut self, signature: &Signature, order: Order) {
        // The last record's buffers have the room for this one.
        if order == Order::Any
            && let Some(replay) = &mut self.replay
        {
            mem::swap(&mut replay.1, &mut self.out.function);
        }
        self.out.start(signature);
        self.recording = order == Order::Any;
        (self.trusted, self.is_lent) = (false, false);

        self.stamp = self.stamps.draw();
        self.keeps_edges = false;
        self.exits.clear();
        self.labels.clear();
        self.label_types.clear();
        self.passed.clear();
        self.variables.clear();
        self.declared.clear();
        self.on_demand.clear();
        self.promises.clear();
        self.partial_phis.clear();
        self.variables.limit_phi_inputs(Self::MAX_SIZE as u64);
        (self.phi_budget, self.other_phi_steps) = (u64::MAX, 0);
        self.states.clear();
        self.place.position = None;
        self.places.clear();
        self.error = None;
        self.open_block(None, false);
        for &ty in &signature.params {
            self.append_param(ty);
        }
        self.check_signature(signature);
    }

    /// Ends the function. The builder then waits for [`start`](Builder::start).
    #[track_caller]
    pub fn finish(&mut self) -> Result<Function, BuildError> {
        self.enter();
        if self.out.function.blocks.is_empty() {
            self.fail(BuildErrorKind::Control, "no function has been started".into());
        }
        self.check_closed();
        self.check_labels_bound();
        if self.recording && self.has_room(0) {
            self.replay();
        }
        if self.has_room(0) {
            self.check_suspects();
            self.close_loops_on_demand();
        }
        if self.error.is_none() {
            self.on_demand.phis.place(&mut self.out.function);
        }
        if self.has_room(0) {
            self.pruner.run(&mut self.out.function, !self.out.skips_conditions);
            self.out.function.place_slots();
            self.check_partial_phis();
        }
        // Calls that come before the next `start` must find nothing that points into this function.
        (self.state, self.recording, self.trusted) = (State::Closed, false, false);
        self.labels.clear();
        self.out.forget_nodes();
        match self.error.take() {
            None => Ok(mem::take(&mut self.out.function)),
            Some(error) => {
                self.out.function.blocks.clear();
                Err(error)
            }
        }
    }

    /// The id that a value has in the function that was last finished.
    pub(crate) fn finished_id(&self, value: Value) -> Value {
        self.on_demand.phis.new_id(value)
    }

    /// Takes back a function that is no longer needed, so that the next one reuses its memory.
    pub fn recycle(&mut self, mut function: Function) {
        if self.out.function.blocks.is_empty() {
            function.reset(&Signature::default());
            self.out.forget_nodes();
            self.out.function = function;
        }
    }

    fn replay(&mut self) {
        let mut replay = self.replay.take().unwrap_or_default();
        let (copier, record) = &mut *replay;
        mem::swap(record, &mut self.out.function);
        let (places, declared, budget) = (mem::take(&mut self.places), mem::take(&mut self.declared), self.phi_budget);
        self.out.function.make_room_for(record);
        self.start(&record.signature, Order::Promised);
        self.phi_budget = budget;
        self.redeclare(&declared);
        copier.replay(record, &places, self);
        self.places = places;
        self.replay = Some(replay);
    }

    /// The function's parameter at this index.
    #[track_caller]
    pub fn param(&self, index: usize) -> Value {
        // Out of range, it is a handle that whatever uses it will refuse.
        if index < self.out.function.signature.params.len() { self.issue(Value::new(index)) } else { Value::NONE }
    }

    /// The type of a value of this function.
    #[inline]
    pub fn type_of(&self, value: Value) -> Option<Type> {
        self.plain_type_of(self.accept(value))
    }

    #[inline]
    fn plain_type_of(&self, value: Value) -> Option<Type> {
        self.out.function.nodes.get(value).filter(|node| node.op.typing() != Typing::Void).map(|node| node.ty)
    }

    /// The number that a value is known to be. Vectors are left out.
    #[inline]
    pub fn constant_of(&self, value: Value) -> Option<Datum> {
        self.out.function.nodes.get(self.accept(value))?.constant()
    }

    /// The function whose address a value is known to be.
    pub fn function_at(&self, address: Value) -> Option<crate::FuncId> {
        let node = self.out.function.nodes.get(self.accept(address))?;
        (node.op == crate::Op::FunctionAddress).then(|| node.callee())
    }

    /// Whether the open block may run. Code that cannot is checked and dropped, so clients need not ask.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.state == State::Open
    }

    /// Makes this and later functions fail with [`BuildErrorKind::Cancelled`] soon after the flag is set.
    pub fn cancel_on(&mut self, flag: Option<Cancel>) {
        self.cancel = flag;
    }

    /// Starts or stops keeping the name of each algebraic rule that fires, and gives those kept so far.
    #[doc(hidden)]
    pub fn trace_rules(&mut self, is_on: bool) -> Vec<&'static str> {
        mem::replace(&mut self.out.firing.names, is_on.then(Vec::new)).unwrap_or_default()
    }

    /// Makes this and later functions keep their idioms as they are spelled, for an output that lacks the
    /// [native](Op::is_native) operations.
    #[doc(hidden)]
    pub fn keep_idioms(&mut self, keeps: bool) {
        self.out.keeps_idioms = keeps;
    }

    /// Saves the time that this function would spend on finding the conditions which earlier ones imply, and the
    /// constants that loops only pass on. An optimizer's output has neither.
    #[doc(hidden)]
    pub fn skip_implied_conditions(&mut self) {
        self.out.skips_conditions = true;
    }

    /// The first mistake so far.
    #[inline]
    pub fn error(&self) -> Option<&BuildError> {
        self.error.as_ref()
    }

    /// Notes the client's call, for an error to name.
    #[inline]
    #[track_caller]
    fn enter(&mut self) {
        if !self.trusted {
            self.place.caller = Location::caller();
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, kind: BuildErrorKind, message: String) {
        self.error.get_or_insert(BuildError { kind, message, place: self.place });
        self.state = State::Unreachable;
    }

    /// Whether an operation should be appended.
    #[inline]
    pub(crate) fn is_open(&mut self) -> bool {
        if self.state == State::Closed {
            self.fail(BuildErrorKind::Control, "the block has ended; bind a label before adding more".into());
        }
        self.state == State::Open
    }

    fn check_closed(&mut self) {
        if self.state != State::Closed && self.error.is_none() {
            self.fail(BuildErrorKind::Control, "missing terminator: the block before this is still open".into());
        }
    }

    /// Checks that a plain value may be used here, and gives its type.
    #[inline]
    fn operand(&mut self, value: Value) -> Type {
        let Some(ty) = self.plain_type_of(value) else {
            self.fail(BuildErrorKind::Type, "an operand is not a value or parameter of this function".into());
            return Type::I32;
        };
        if !self.out.dominance.is_marked(self.out.function.homes[value]) {
            self.check_dominance(value);
        }
        ty
    }

    #[inline(never)]
    fn check_dominance(&mut self, value: Value) {
        if (!self.trusted || self.is_lent) && !self.recording && self.is_reachable() && !self.out.sees(value) {
            self.fail_undefined_value();
        }
    }

    #[cold]
    pub(crate) fn fail_undefined_value(&mut self) {
        let message = "a value is used on a path that does not compute it; carry it in a variable";
        self.fail(BuildErrorKind::Undefined, message.into());
    }

    /// Accepts a value that must have this type.
    #[inline]
    #[must_use]
    fn expect(&mut self, value: Value, wanted: Type, role: &str) -> Value {
        let value = self.accept(value);
        let found = self.operand(value);
        if found != wanted {
            self.fail(BuildErrorKind::Type, format!("{role} must be {wanted}, not {found}"));
        }
        value
    }

    #[inline]
    pub(crate) fn expect_all(&mut self, values: &[Value], wanted: &[Type], role: &str) {
        let mut matches = values.len() == wanted.len();
        for (&value, &ty) in values.iter().zip(wanted) {
            matches &= self.operand(self.accept(value)) == ty;
        }
        if !matches {
            let found = crate::types::list(values.iter().filter_map(|&value| self.type_of(value)));
            let wanted = crate::types::list(wanted.iter().copied());
            self.fail(BuildErrorKind::Type, format!("{role} must be ({wanted}), not ({found})"));
        }
    }

    #[inline(always)]
    fn append(&mut self, node: Node) -> Value {
        if self.recording {
            self.places.push(self.place.reread());
        }
        self.out.append(node)
    }

    /// Records a node as it is, or else hands it to a reducer.
    #[inline(always)]
    fn reduce(&mut self, node: Node, reducer: impl FnOnce(&mut Reducer, Node) -> Value) -> Value {
        if self.recording { self.append(node) } else { reducer(&mut self.out, node) }
    }

    /// Adds a constant or pure node that no rule is about.
    #[inline]
    fn number(&mut self, node: Node) -> Value {
        self.reduce(node, Reducer::number)
    }

    /// Accepts the operands too.
    #[inline]
    fn append_list(&mut self, op: Op, operands: &[Value]) -> Node {
        let start = self.out.function.pool.len();
        self.out.function.pool.extend(operands.iter().map(|&operand| self.stamp.accept(operand)));
        Node::new(op, Type::I32, [Value::new(start), Value::new(operands.len())])
    }

    /// Appends a read that has no operands, and issues its value.
    fn read_in_place(&mut self, node: Node) -> Value {
        let value = if self.is_open() { self.append(node) } else { self.placeholder(node.ty) };
        self.issue(value)
    }

    /// Stands for the result of an operation that was dropped.
    fn placeholder(&mut self, ty: Type) -> Value {
        self.plain_constant(Datum::new(ty, 0))
    }
}
