//! Expression trees, read from the patterns of `cases`.

use std::collections::HashMap;
use std::fmt;

use fastrand::Rng;
use sheerleg_ir::Type::{F32, F64, I32, I64};
use sheerleg_ir::{Builder, Datum, Function, Op, Order, Signature, Trap, Type, Value, eval};
use sheerleg_testing::{Arithmetic, boundary_values};

pub const PARAMS: [Type; 11] = [I32, I32, I32, I64, I64, I64, I32, I32, I64, F64, F32];

/// What a capital letter may become. The dot is its parameter, and the other letters are constants of its own.
const PARTLY_KNOWN: [&str; 9] = [
    ".",
    "(and . K)",
    "(and . K)",
    "(add (and . K) L)",
    "(or (and . K) L)",
    "(shr_u . K)",
    "(shr_s . K)",
    "(shl . K)",
    "(add (shl . K) L)",
];

#[derive(Clone, Debug)]
pub enum Term {
    Param(usize),
    Const(Datum),
    Apply(Op, Type, Vec<Term>),
}

impl Term {
    /// One way to fill in a pattern, unless its types then clash.
    pub fn random(pattern: &str, width: Type, seed: u64) -> Option<Term> {
        let (choices, numbers, shapes) = Default::default();
        Reader { rng: Rng::with_seed(seed), width, choices, numbers, shapes }.read(pattern)
    }

    pub fn ty(&self) -> Type {
        match self {
            Term::Param(index) => PARAMS[*index],
            Term::Const(datum) => datum.ty(),
            Term::Apply(_, ty, _) => *ty,
        }
    }

    pub fn function(&self, b: &mut Builder) -> Function {
        b.start(&Signature::new(&PARAMS, &[self.ty()]), Order::Promised);
        let result = self.build(b);
        b.ret(&[result]);
        b.finish().unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    pub fn build(&self, b: &mut Builder) -> Value {
        match self {
            Term::Param(index) => b.param(*index),
            Term::Const(datum) => b.constant(*datum),
            Term::Apply(op, ty, terms) => match *terms.iter().map(|term| term.build(b)).collect::<Vec<_>>() {
                [condition, x, y] => b.select(condition, x, y),
                [x, y] => b.binary(*op, x, y),
                ref xs => b.convert(*op, *ty, xs[0]),
            },
        }
    }

    pub fn evaluate(&self, args: &[Datum]) -> Result<Datum, Trap> {
        match self {
            Term::Param(index) => Ok(args[*index]),
            Term::Const(datum) => Ok(*datum),
            Term::Apply(op, ty, terms) => match terms.as_slice() {
                [condition, x, y] => if condition.evaluate(args)?.bits() != 0 { x } else { y }.evaluate(args),
                [x, y] => eval::binary(*op, x.evaluate(args)?, y.evaluate(args)?),
                xs => eval::unary(*op, *ty, xs[0].evaluate(args)?),
            },
        }
    }

    /// Its constants.
    pub fn numbers(&self) -> Vec<u64> {
        match self {
            Term::Param(_) => Vec::new(),
            Term::Const(datum) => vec![datum.bits()],
            Term::Apply(_, _, terms) => terms.iter().flat_map(Term::numbers).collect(),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Term::Param(index) => write!(f, "v{index}"),
            Term::Const(datum) => write!(f, "{:#x}", datum.bits()),
            Term::Apply(op, ty, terms) => {
                write!(f, "({}:{ty}", op.name())?;
                terms.iter().try_for_each(|term| write!(f, " {term}"))?;
                f.write_str(")")
            }
        }
    }
}

/// A constant has no type until its neighbour is known.
enum Operand {
    Typed(Term),
    Number(String),
}

struct Reader {
    rng: Rng,
    width: Type,
    choices: HashMap<String, String>,
    numbers: Vec<(String, u64)>,
    shapes: HashMap<String, Option<Term>>,
}

impl Reader {
    fn read(&mut self, pattern: &str) -> Option<Term> {
        let spaced = pattern.replace('(', " ( ").replace(')', " ) ");
        let mut words = spaced.split_whitespace();
        let operand = self.operand(words.next()?, &mut words)?;
        Some(self.typed(operand, self.width))
    }

    fn operand<'a>(&mut self, word: &str, rest: &mut impl Iterator<Item = &'a str>) -> Option<Operand> {
        if word == "(" {
            return self.application(rest).map(Operand::Typed);
        }
        let (word, first) = (self.choose(word), if self.width == I32 { 0 } else { 3 });
        Some(match (word.as_str(), "xyzpqwfg".find(&word)) {
            (_, Some(index)) => Operand::Typed(Term::Param(if index < 3 { first + index } else { index + 3 })),
            ("X" | "Y" | "P" | "W", _) => Operand::Typed(self.partly_known(&word)?),
            _ => Operand::Number(word),
        })
    }

    fn partly_known(&mut self, letter: &str) -> Option<Term> {
        if !self.shapes.contains_key(letter) {
            let pattern = self.rng.choice(PARTLY_KNOWN)?.replace('.', &letter.to_lowercase());
            let term = self.read(&pattern.replace('K', &format!("K{letter}")).replace('L', &format!("L{letter}")));
            self.shapes.insert(letter.into(), term);
        }
        self.shapes[letter].clone()
    }

    fn application<'a>(&mut self, rest: &mut impl Iterator<Item = &'a str>) -> Option<Term> {
        let word = self.choose(rest.next()?);
        let (name, stated) = word.split_once(':').unwrap_or((&word, ""));
        let op = *Op::ALL.iter().find(|op| op.name() == name).unwrap_or_else(|| panic!("`{name}` is no operation"));
        let mut operands = Vec::new();
        while let Some(word) = rest.next().filter(|&word| word != ")") {
            operands.push(self.operand(word, rest)?);
        }
        let condition = (op == Op::Select).then(|| self.typed(operands.remove(0), I32));
        let known = operands.iter().find_map(|it| if let Operand::Typed(term) = it { Some(term.ty()) } else { None });
        let from = known.unwrap_or(self.width);
        let terms: Vec<_> = operands.into_iter().map(|operand| self.typed(operand, from)).collect();
        terms.iter().all(|term| term.ty() == from).then_some(())?;
        if let Some(condition) = condition {
            return Some(Term::Apply(op, from, [vec![condition], terms].concat()));
        }
        let fits =
            |it: &&Arithmetic| (it.op, it.from) == (op, from) && (stated.is_empty() || it.to.to_string() == stated);
        Some(Term::Apply(op, Arithmetic::all().iter().find(fits)?.to, terms))
    }

    fn choose(&mut self, word: &str) -> String {
        const COMPARISONS: [&str; 10] = ["eq", "ne", "lt_s", "le_s", "gt_s", "ge_s", "lt_u", "le_u", "gt_u", "ge_u"];
        let pick = || match self.rng.choice(word.split('|').collect::<Vec<_>>()).unwrap() {
            "<" | "<2" => self.rng.choice(COMPARISONS).unwrap().into(),
            choice => choice.into(),
        };
        self.choices.entry(word.into()).or_insert_with(pick).clone()
    }

    fn typed(&mut self, operand: Operand, ty: Type) -> Term {
        let name = match operand {
            Operand::Typed(term) => return term,
            Operand::Number(name) => name,
        };
        let known = self.numbers.iter().find(|known| known.0 == name).map(|known| known.1);
        let bits = name.parse::<i64>().ok().map(i64::cast_unsigned).or(known).unwrap_or_else(|| self.number(ty));
        self.numbers.push((name, bits));
        Term::Const(Datum::new(ty, bits))
    }

    fn number(&mut self, ty: Type) -> u64 {
        let (earlier, width) = (self.rng.choice(&self.numbers).map(|known| known.1), u64::from(ty.bits()));
        let nudge = self.rng.choice([0, 0, 0, 1, u64::MAX]).unwrap();
        match (self.rng.u8(..12), earlier) {
            _ if ty.is_float() => self.rng.choice(boundary_values(ty)).unwrap().bits(),
            (0 | 1, Some(earlier)) => earlier.wrapping_add(nudge),
            (2, Some(earlier)) => (!earlier).wrapping_add(nudge),
            (3, Some(earlier)) => width.wrapping_sub(earlier).wrapping_add(nudge),
            (4, Some(earlier)) => (1u64 << (earlier % width)).wrapping_sub(1).wrapping_add(nudge),
            (5, Some(earlier)) => u64::from(64 - earlier.leading_zeros()).wrapping_add(nudge),
            (0 | 6, _) => self.rng.u64(..=width),
            (1 | 7, _) => (1u64 << self.rng.u64(..width)).wrapping_sub(self.rng.u64(..2)),
            (8, _) => u64::MAX << self.rng.u64(..width),
            _ => self.rng.choice(boundary_values(ty)).unwrap().bits(),
        }
    }
}
