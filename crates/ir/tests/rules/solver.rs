//! Proves with z3 that instances of the integer rules keep the value for every argument.

use std::fmt::Write as _;
use std::process::Command;

use sheerleg_ir::{Function, Op, Type, Value};

use crate::cases::CASES;
use crate::instances;
use crate::terms::{PARAMS, Term};

/// How many instances of each pattern are proved, of those on which its rule fires.
const PROOFS_PER_PATTERN: usize = 12;
/// The solver's steps for one proof. Unlike a time, this gives the same answer on any machine.
const EFFORT: u32 = 300_000;

#[test]
#[ignore = "needs z3"]
fn z3_proves_instances_of_every_integer_rule() {
    let mut script = String::new();
    let mut claims = Vec::new();
    for &(rule, pattern) in CASES {
        let fired = instances(rule, pattern).filter(|instance| instance.has_fired);
        let spelled = fired.filter_map(|it| Some((formula(&it.term)?, formula(&result_of(&it.function))?, it.term)));
        for (before, after, term) in spelled.take(PROOFS_PER_PATTERN) {
            for (index, ty) in PARAMS.iter().enumerate() {
                write!(script, "(declare-const v{index} (_ BitVec {}))", ty.bits()).unwrap();
            }
            writeln!(script, "(assert (distinct {before} {after})) (check-sat) (reset)").unwrap();
            claims.push((rule, term));
        }
    }
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/rules.smt2");
    std::fs::write(path, script).unwrap();
    let output = String::from_utf8(
        Command::new("z3").args([&format!("rlimit={EFFORT}"), path]).output().expect("z3 runs").stdout,
    )
    .unwrap();
    assert_eq!(output.lines().count(), claims.len(), "{output}");

    let answers: Vec<_> = claims.iter().zip(output.lines()).collect();
    for ((rule, term), answer) in &answers {
        assert!(matches!(*answer, "unsat" | "unknown"), "{rule} changes {term}: z3 says {answer}");
    }
    let is_proved = |rule: &str| answers.iter().any(|&(claim, answer)| claim.0 == rule && answer == "unsat");
    let mut unproved: Vec<_> = CASES.iter().map(|case| case.0).filter(|rule| !is_proved(rule)).collect();
    unproved.dedup();
    assert_eq!(unproved, ["divide-by-power-of-two", "truncate-undoes-convert"], "only rules for floats have no proof");
    let open = answers.iter().filter(|&&(_, answer)| answer == "unknown").count();
    println!("{} instances were proved, and {open} were too hard", claims.len() - open);
    assert!(open * 20 < claims.len());
}

fn result_of(function: &Function) -> Term {
    term_of(function, function.operands(function.terminator(Function::ENTRY))[0])
}

fn term_of(function: &Function, value: Value) -> Term {
    let node = &function[value];
    match node.constant() {
        Some(datum) => Term::Const(datum),
        None if node.op == Op::Param => Term::Param(node.number() as usize),
        None => {
            Term::Apply(node.op, node.ty, function.operands(value).iter().map(|&it| term_of(function, it)).collect())
        }
    }
}

/// A term in SMT-LIB, unless it has a float or an operation that no rule needs.
fn formula(term: &Term) -> Option<String> {
    let (op, terms) = match term {
        _ if !term.ty().is_int() => return None,
        Term::Param(index) => return Some(format!("v{index}")),
        Term::Const(datum) => return Some(number(datum.ty(), datum.bits())),
        Term::Apply(op, _, terms) => (*op, terms),
    };
    let (operands, ty) = (terms.iter().map(formula).collect::<Option<Vec<_>>>()?, terms[0].ty());
    let (x, y, width) = (&operands[0], &operands[operands.len() - 1], ty.bits());
    let count = format!("(bvand {y} {})", number(ty, u64::from(width) - 1));
    let rest = format!("(bvsub {} {count})", number(ty, width.into()));
    let plain = |name: &str| format!("({name} {x} {y})");
    let test = |name: &str| format!("(ite {} #x00000001 #x00000000)", plain(name));
    let extreme = |name: &str| format!("(ite {} {x} {y})", plain(name));
    let extend_sign = |bits: u32| format!("((_ sign_extend {}) ((_ extract {} 0) {x}))", width - bits, bits - 1);
    Some(match op {
        Op::Add => plain("bvadd"),
        Op::Sub => plain("bvsub"),
        Op::Mul => plain("bvmul"),
        Op::DivS => plain("bvsdiv"),
        Op::DivU => plain("bvudiv"),
        Op::RemS => plain("bvsrem"),
        Op::RemU => plain("bvurem"),
        Op::And => plain("bvand"),
        Op::Or => plain("bvor"),
        Op::Xor => plain("bvxor"),
        Op::Shl => format!("(bvshl {x} {count})"),
        Op::ShrS => format!("(bvashr {x} {count})"),
        Op::ShrU => format!("(bvlshr {x} {count})"),
        Op::Rotl => format!("(bvor (bvshl {x} {count}) (bvlshr {x} {rest}))"),
        Op::Rotr => format!("(bvor (bvlshr {x} {count}) (bvshl {x} {rest}))"),
        Op::Eq => test("="),
        Op::Ne => test("distinct"),
        Op::LtS => test("bvslt"),
        Op::LeS => test("bvsle"),
        Op::GtS => test("bvsgt"),
        Op::GeS => test("bvsge"),
        Op::LtU => test("bvult"),
        Op::LeU => test("bvule"),
        Op::GtU => test("bvugt"),
        Op::GeU => test("bvuge"),
        Op::MinS => extreme("bvslt"),
        Op::MinU => extreme("bvult"),
        Op::MaxS => extreme("bvsgt"),
        Op::MaxU => extreme("bvugt"),
        Op::Sext8 => extend_sign(8),
        Op::Sext16 => extend_sign(16),
        Op::Wrap => format!("((_ extract 31 0) {x})"),
        Op::ExtendS => format!("((_ sign_extend 32) {x})"),
        Op::ExtendU => format!("((_ zero_extend 32) {x})"),
        Op::Bswap => {
            let bytes = (0..width).step_by(8).map(|low| format!(" ((_ extract {} {low}) {x})", low + 7));
            format!("(concat{})", bytes.collect::<String>())
        }
        Op::Select => format!("(ite (= {x} #x00000000) {y} {})", operands[1]),
        _ => return None,
    })
}

fn number(ty: Type, bits: u64) -> String {
    format!("(_ bv{bits} {})", ty.bits())
}
