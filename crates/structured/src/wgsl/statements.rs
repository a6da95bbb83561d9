//! Loops and switches that every WGSL compiler takes.

use naga::BinaryOperator::NotEqual;
use naga::{Block, Span, Statement, SwitchCase, SwitchValue};

use super::code::{Code, Expr};

/// What WGSL promises for one `switch`, counting `default`.
const MAX_CASE_VALUES: usize = 1023;

impl Code {
    /// A loop that ends where its body does. WGSL refuses one that has no way out, so that gets a `break` that is never
    /// taken.
    pub fn repeat(&mut self, mut body: Block) {
        let Behavior { goes_on, breaks } = Behavior::of_block(&body);
        if goes_on {
            body.push(Statement::Break, Span::UNDEFINED);
        } else if !breaks {
            let mut guarded = self.nested(|code| {
                let zero = code.hidden_number(0);
                let never = code.with(NotEqual, zero, 0);
                code.when(never, |code| code.push(Statement::Break));
            });
            guarded.extend_block(body);
            body = guarded;
        }
        self.push(Statement::Loop { body, continuing: Block::new(), break_if: None });
    }

    /// A switch with too many values becomes two rows of switches. The first finds the number of the body to run, and
    /// the second runs it. A `break` from there meets no other case, and so still ends up after them all.
    pub fn switch(&mut self, selector: Expr, cases: Vec<SwitchCase>) {
        if cases.len() <= MAX_CASE_VALUES {
            return self.push(Statement::Switch { selector, cases });
        }
        let (mut values, mut bodies, chosen) = (Vec::new(), Vec::new(), self.choice());
        for SwitchCase { value, body, fall_through } in cases {
            let number = bodies.len() as u32;
            match value {
                SwitchValue::Default => self.store_number(chosen, number),
                _ => values.push((value, self.nested(|code| code.store_number(chosen, number)))),
            }
            bodies.extend((!fall_through).then_some((SwitchValue::U32(number), body)));
        }
        self.row_of_switches(selector, values);
        let number = self.load(chosen);
        self.row_of_switches(number, bodies);
    }

    fn row_of_switches(&mut self, selector: Expr, cases: Vec<(SwitchValue, Block)>) {
        let mut rest = cases.into_iter();
        while rest.len() > 0 {
            let cases = rest.by_ref().take(MAX_CASE_VALUES - 1).chain([(SwitchValue::Default, Block::new())]);
            let cases = cases.map(|(value, body)| SwitchCase { value, body, fall_through: false }).collect();
            self.push(Statement::Switch { selector, cases });
        }
    }
}

/// How a statement may end, as in the specification's behavior analysis. A `continue` or a `return` matters here only in
/// that what follows it is not reached.
#[derive(Clone, Copy)]
struct Behavior {
    goes_on: bool,
    breaks: bool,
}

impl Behavior {
    const NEXT: Behavior = Behavior { goes_on: true, breaks: false };
    const NEITHER: Behavior = Behavior { goes_on: false, breaks: false };

    /// The limit on nesting bounds the recursion.
    fn of_block(block: &Block) -> Self {
        block.iter().fold(Behavior::NEXT, |before, statement| match before.goes_on {
            true => Behavior { goes_on: false, ..before }.or(Behavior::of(statement)),
            false => before,
        })
    }

    fn of(statement: &Statement) -> Self {
        match statement {
            Statement::Break => Behavior { goes_on: false, breaks: true },
            Statement::Continue | Statement::Return { .. } => Behavior::NEITHER,
            Statement::If { accept, reject, .. } => Behavior::of_block(accept).or(Behavior::of_block(reject)),
            Statement::Switch { cases, .. } => {
                let bodies = cases.iter().filter(|case| !case.fall_through);
                let any = bodies.map(|case| Behavior::of_block(&case.body)).fold(Behavior::NEITHER, Behavior::or);
                Behavior { goes_on: any.goes_on || any.breaks, breaks: false }
            }
            // That includes a loop, since each has a `break`.
            _ => Behavior::NEXT,
        }
    }

    fn or(self, other: Self) -> Self {
        Behavior { goes_on: self.goes_on || other.goes_on, breaks: self.breaks || other.breaks }
    }
}
