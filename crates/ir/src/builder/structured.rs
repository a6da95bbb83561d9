//! Choices and loops, made of labels. They work in either [`Order`](super::Order).

use super::{Builder, JumpTarget, Label, Operand, State};
use crate::{BuildErrorKind, Op, Type, Value};

/// A choice between [`Builder::begin_if`] and [`Builder::end_if`].
#[derive(Debug)]
#[must_use = "pass it to `end_if`"]
pub struct If {
    /// Where a false condition goes, until that is bound.
    otherwise: Option<Label>,
    join: Join,
}

/// A loop between [`Builder::begin_loop`] and [`Builder::end_loop`].
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// Jump here to start the next round, like `continue`.
    pub next: Label,
    /// Jump here to leave, like `break`.
    pub exit: Label,
}

/// What the arms of a choice give: `()`, a [`Value`] or an array of values.
pub trait ArmResult {
    /// The values that pass to the code after the choice.
    fn values(&mut self) -> &mut [Value];
}

impl ArmResult for () {
    fn values(&mut self) -> &mut [Value] {
        &mut []
    }
}

impl ArmResult for Value {
    fn values(&mut self) -> &mut [Value] {
        std::slice::from_mut(self)
    }
}

impl<const N: usize> ArmResult for [Value; N] {
    fn values(&mut self) -> &mut [Value] {
        self
    }
}

/// Where arms meet. The first arm that gets there makes the label, and so decides its types.
#[derive(Debug, Default)]
struct Join(Option<Label>);

impl Join {
    #[track_caller]
    fn arrive(&mut self, b: &mut Builder, values: &[Value]) {
        if b.has_ended() {
            return;
        }
        let label = match self.0 {
            Some(label) => label,
            None => {
                let types: Vec<Type> = values.iter().map(|&value| b.type_of(value).unwrap_or_default()).collect();
                *self.0.insert(b.label_with(&types))
            }
        };
        b.jump(label.with(values));
    }

    #[track_caller]
    fn finish<R: ArmResult>(mut self, b: &mut Builder, mut last: R) -> R {
        self.arrive(b, last.values());
        if let Some(label) = self.0 {
            last.values().copy_from_slice(b.bind(label));
        }
        last
    }
}

/// Choices and loops. An arm or a body may end its own block, as by returning. If every arm does, so has the choice.
impl Builder {
    /// Whether the latest block has its terminator, so that more code needs a label.
    #[inline]
    pub fn has_ended(&self) -> bool {
        self.state == State::Closed
    }

    /// Goes to a label unless the condition is zero, and otherwise goes on.
    #[track_caller]
    pub fn jump_if<'a>(&mut self, condition: impl Operand, target: impl Into<JumpTarget<'a>>) {
        let next = self.label();
        self.branch(condition, target.into(), next);
        self.bind(next);
    }

    /// Goes to a label if the condition is zero, and otherwise goes on.
    #[track_caller]
    pub fn jump_unless<'a>(&mut self, condition: impl Operand, target: impl Into<JumpTarget<'a>>) {
        let next = self.label();
        self.branch(condition, next, target.into());
        self.bind(next);
    }

    /// Starts code that runs unless the condition is zero. Unlike [`if_else`](Builder::if_else) it takes no closures,
    /// so it suits a front end that meets the parts one by one, or whose arms both borrow it mutably.
    #[track_caller]
    pub fn begin_if(&mut self, condition: impl Operand) -> If {
        let otherwise = self.label();
        self.jump_unless(condition, otherwise);
        If { otherwise: Some(otherwise), join: Join::default() }
    }

    /// Starts the code that runs if the condition was zero.
    #[track_caller]
    pub fn begin_else(&mut self, choice: &mut If) {
        self.enter();
        self.second_arm(choice, &[]);
    }

    /// Ends a choice.
    #[track_caller]
    pub fn end_if(&mut self, choice: If) {
        match choice.otherwise {
            Some(otherwise) => self.fall_into(otherwise, otherwise),
            None => choice.join.finish(self, ()),
        }
    }

    /// Builds code that runs unless the condition is zero.
    #[track_caller]
    pub fn if_then(&mut self, condition: impl Operand, then: impl FnOnce(&mut Builder)) {
        let choice = self.begin_if(condition);
        then(self);
        self.end_if(choice);
    }

    /// Builds two arms, and gives the values of the one that ran.
    ///
    /// ```
    /// # use sheerleg_ir as sheerleg;
    /// use sheerleg::{Builder, Signature, Type};
    ///
    /// let mut b = Builder::new(&Signature::new(&[Type::I32], &[Type::I32]));
    /// let n = b.param(0);
    /// let is_odd = b.and(n, 1);
    /// let next = b.if_else(is_odd, |b| b.mul(n, 3), |b| b.shr_u(n, 1));
    /// b.ret(&[next]);
    /// assert_eq!(b.finish()?.block_count(), 4);
    /// # Ok::<(), sheerleg_ir::BuildError>(())
    /// ```
    #[track_caller]
    pub fn if_else<R: ArmResult>(
        &mut self,
        condition: impl Operand,
        then: impl FnOnce(&mut Builder) -> R,
        otherwise: impl FnOnce(&mut Builder) -> R,
    ) -> R {
        let mut choice = self.begin_if(condition);
        let mut first = then(self);
        self.second_arm(&mut choice, first.values());
        let second = otherwise(self);
        choice.join.finish(self, second)
    }

    /// Builds one arm for each list of keys and then a default, and gives the values of the one that ran. `arm` gets
    /// the list's index, or `None` for the default. See [`switch_sparse`](Builder::switch_sparse).
    #[track_caller]
    pub fn match_keys<R: ArmResult>(
        &mut self,
        value: impl Operand,
        keys: &[&[i64]],
        mut arm: impl FnMut(&mut Builder, Option<usize>) -> R,
    ) -> R {
        let (labels, default): (Vec<Label>, _) = (keys.iter().map(|_| self.label()).collect(), self.label());
        let cases = keys.iter().zip(&labels).flat_map(|(keys, &label)| keys.iter().map(move |&key| (key, label)));
        self.switch_sparse(value, &cases.collect::<Vec<_>>(), default);
        let mut join = Join::default();
        for (index, &label) in labels.iter().enumerate() {
            self.bind(label);
            let mut result = arm(self, Some(index));
            join.arrive(self, result.values());
        }
        self.bind(default);
        let last = arm(self, None);
        join.finish(self, last)
    }

    /// Starts a loop that repeats until something jumps out of it.
    ///
    /// With [`Order::Promised`](super::Order), these loops take every variable and state variable to change. Constants
    /// fold into a loop only if [`bind_loop`](Builder::bind_loop) lists those that do.
    #[track_caller]
    pub fn begin_loop(&mut self) -> Loop {
        let (next, exit) = (self.label(), self.label());
        self.jump(next);
        self.bind_loop_of_all(next);
        Loop { next, exit }
    }

    /// Ends a loop's body, and opens the code after the loop.
    #[track_caller]
    pub fn end_loop(&mut self, open: Loop) {
        self.fall_into(open.next, open.exit);
    }

    /// Builds a loop that runs its body for as long as the test does not give zero.
    #[track_caller]
    pub fn while_loop<C: Operand>(
        &mut self,
        test: impl FnOnce(&mut Builder) -> C,
        body: impl FnOnce(&mut Builder, Loop),
    ) {
        let open = self.begin_loop();
        let condition = test(self);
        self.jump_unless(condition, open.exit);
        body(self, open);
        self.end_loop(open);
    }

    /// Builds a loop that runs its body for each signed integer from `start` up to, but not including, `end`.
    /// Both are read once.
    #[track_caller]
    pub fn for_range(&mut self, start: impl Operand, end: impl Operand, body: impl FnOnce(&mut Builder, Value, Loop)) {
        let (start, end) = self.pair_for(Op::LtS, start, end);
        let (head, next, exit) =
            (self.label_with(&[self.type_of(start).unwrap_or_default()]), self.label(), self.label());
        self.jump(head.with(&[start]));
        let index = self.bind_loop_of_all(head)[0];
        let is_within = self.lt_s(index, end);
        self.jump_unless(is_within, exit);
        body(self, index, Loop { next, exit });
        self.fall_into(next, next);
        let following = self.add(index, 1);
        self.jump(head.with(&[following]));
        self.bind(exit);
    }

    #[track_caller]
    fn second_arm(&mut self, choice: &mut If, values: &[Value]) {
        let Some(otherwise) = choice.otherwise.take() else {
            return self.fail(BuildErrorKind::Control, "this choice already has an `else`".into());
        };
        choice.join.arrive(self, values);
        self.bind(otherwise);
    }

    /// Ends the open block, if there is one, with a jump to `target`, and binds `then`.
    #[track_caller]
    fn fall_into(&mut self, target: Label, then: Label) {
        if !self.has_ended() {
            self.jump(target);
        }
        self.bind(then);
    }
}
