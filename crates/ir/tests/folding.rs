//! Folding keeps results and traps at boundary values, and each rule does fire.

use sheerleg_ir::{Builder, Datum, Interpreter, Module, Op, Order, Signature, Stop, Trap, Type, Value, eval};
use sheerleg_testing::{Arithmetic, boundary_values};

#[derive(Clone, Debug)]
enum Term {
    Param(usize),
    Const(Datum),
    Apply(Arithmetic, Vec<Term>),
}

impl Term {
    fn build(&self, b: &mut Builder) -> Value {
        match self {
            Term::Param(index) => b.param(*index),
            Term::Const(datum) => b.constant(*datum),
            Term::Apply(a, terms) => match *terms.iter().map(|term| term.build(b)).collect::<Vec<_>>() {
                [x, y] => b.binary(a.op, x, y),
                ref xs => b.convert(a.op, a.to, xs[0]),
            },
        }
    }

    fn evaluate(&self, args: &[Datum]) -> Result<Datum, Trap> {
        match self {
            Term::Param(index) => Ok(args[*index]),
            Term::Const(datum) => Ok(*datum),
            Term::Apply(a, terms) => match terms.as_slice() {
                [x, y] => eval::binary(a.op, x.evaluate(args)?, y.evaluate(args)?),
                xs => eval::unary(a.op, a.to, xs[0].evaluate(args)?),
            },
        }
    }

    fn operations(&self) -> Vec<Op> {
        let Term::Apply(a, terms) = self else { return Vec::new() };
        terms.iter().flat_map(Term::operations).chain([a.op]).collect()
    }
}

/// Checks a term over two parameters, at each boundary value, if the builder changes it.
fn check(b: &mut Builder, term: &Term, from: Type, to: Type) {
    let signature = Signature::new(&[from, from], &[to]);
    b.start(&signature, Order::Promised);
    let result = term.build(b);
    b.ret(&[result]);
    let function = b.finish().unwrap();
    if function.nodes().iter().map(|node| node.op).filter(|op| op.is_arithmetic()).eq(term.operations()) {
        return;
    }
    function.verify().unwrap();
    let mut module = Module::new();
    let id = module.declare("f", signature);
    module.define(id, function).unwrap();
    let (mut interpreter, values) = (Interpreter::new(&module), boundary_values(from));
    for (index, &x) in values.iter().enumerate() {
        let args = [x, values[index * 2 % values.len()]];
        let right = term.evaluate(&args).map(|result| vec![result]).map_err(Stop::Trap);
        assert_eq!(interpreter.call(id, &args), right, "{term:?} at {args:?}\n{module}");
    }
}

/// Each way to apply an operation to a term.
fn applications(a: Arithmetic, term: &Term, constants: &[Datum]) -> Vec<Term> {
    if a.op.arity() == Some(1) {
        return vec![Term::Apply(a, vec![term.clone()])];
    }
    let with = |&c| [vec![term.clone(), Term::Const(c)], vec![Term::Const(c), term.clone()]];
    constants.iter().flat_map(with).chain([vec![term.clone(); 2]]).map(|terms| Term::Apply(a, terms)).collect()
}

#[test]
fn one_operation_with_any_constant() {
    let b = &mut Builder::default();
    for &a in Arithmetic::all() {
        applications(a, &Term::Param(0), boundary_values(a.from)).iter().for_each(|term| check(b, term, a.from, a.to));
    }
}

#[test]
fn one_operation_on_another() {
    let b = &mut Builder::default();
    let constants = |ty: Type| [0, 1, 31, 63, 0xffff_ffff, 1 << 32].map(|bits| Datum::new(ty, bits));
    let looks_inside = |outer: &&Arithmetic| {
        matches!(outer.op, Op::Add | Op::And | Op::Xor | Op::Eq | Op::Ne | Op::Wrap | Op::Bitcast | Op::FNeg)
    };
    for &inner in Arithmetic::all() {
        let mut terms = vec![Term::Apply(inner, (0..inner.op.arity().unwrap()).map(Term::Param).collect())];
        if matches!(inner.op, Op::Add | Op::Sub | Op::And | Op::ShrU) {
            terms.extend(constants(inner.from).map(|c| Term::Apply(inner, vec![Term::Param(0), Term::Const(c)])));
        }
        for term in terms {
            for &outer in Arithmetic::all().iter().filter(|outer| outer.from == inner.to) {
                if looks_inside(&&outer) {
                    let outers = applications(outer, &term, &constants(outer.from));
                    outers.iter().for_each(|term| check(b, term, inner.from, outer.to));
                } else if inner.op == Op::And && outer.op.arity() == Some(2) {
                    check(b, &Term::Apply(outer, vec![Term::Param(1), term.clone()]), inner.from, outer.to);
                }
            }
        }
    }
}

/// Lines are separated by semicolons. The parameters are `v0` to `v3`.
#[track_caller]
fn assert_folds(before: &str, after: &str) {
    let body = before.replace(';', "\n");
    let text =
        format!("sir 1\nimport g()\nfunction f(v0: i32, v1: i32, v2: i64, v3: f64) -> i32 {{\n{body}\nreturn r\n}}");
    let printed = text.parse::<Module>().unwrap().to_string();
    let lines: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("    ")).collect();
    assert_eq!(lines.join("; ").replace(": i32", ""), after);
}

#[test]
fn arithmetic_rules_fire() {
    assert_folds("r = mul i32 6, 7", "return 42");
    assert_folds("r = div_s i32 1, 0", "v4 = div_s i32 1, 0; return v4");
    assert_folds("r = lt_s 3, v0", "v4 = gt_s v0, 3; return v4");
    assert_folds("a = sub v0, 3; r = add a, 5", "v4 = add v0, 2; return v4");
    assert_folds("r = mul v0, 8", "v4 = shl v0, 3; return v4");
    assert_folds("r = div_u v0, 8", "v4 = shr_u v0, 3; return v4");
    assert_folds("r = rem_u v0, 8", "v4 = and v0, 7; return v4");
    for identity in
        ["add v0, 0", "or v0, 0", "and v0, -1", "div_s v0, 1", "rotl v0, 32", "or v0, v0", "select v1, v0, v0"]
    {
        assert_folds(&format!("r = {identity}"), "return v0");
    }
    for zero in ["mul v0, 0", "rem_s v0, -1", "xor v0, v0", "lt_u v0, v0", "select 0, v0, 0"] {
        assert_folds(&format!("r = {zero}"), "return 0");
    }
    assert_folds("a = lt_u v0, v1; r = eq a, 0", "v4 = ge_u v0, v1; return v4");
    assert_folds("a = lt_u v0, v1; b = ne a, 0; r = xor b, 1", "v4 = ge_u v0, v1; return v4");
    assert_folds("a = flt v3, v3; r = eq a, 0", "v4 = flt v3, v3; v5 = eq v4, 0; return v5");
    assert_folds("a = extend_u v0; r = eq a, 9", "v4 = eq v0, 9; return v4");
    assert_folds("a = extend_s v0; r = wrap a", "return v0");
    assert_folds("a = and v1, 31; r = shl v0, a", "v4 = shl v0, v1; return v4");
    assert_folds("a = mul v0, v1; b = mul v0, v1; r = sub a, b", "return 0");
}

#[test]
fn masks_go_only_where_a_narrow_load_makes_them_needless() {
    assert_folds("a: i32 = load v2, u8; r = and a, 255", "v4 = load v2, u8; return v4");
    assert_folds("a: i32 = load v2, s8; r = and a, 255", "v4 = load v2, s8; v5 = and v4, 255; return v5");
    assert_folds("a: i32 = load v2, u16; r = and a, 255", "v4 = load v2, u16; v5 = and v4, 255; return v5");
}

#[test]
fn loads_are_forwarded_until_something_may_overwrite_them() {
    let across = |between: &str| format!("store v2, v0, class 1; {between}; r: i32 = load v2, class 1");
    let other_class = "store v2, v1, offset 4, class 2";
    assert_folds(&across(other_class), &format!("store v2, v0, class 1; {other_class}; return v0"));
    for clobber in ["call g()", "store v2, v1, offset 2", "store v2, v1, u8, class 1", "memory_store v0, v1"] {
        assert_folds(&across(clobber), &format!("store v2, v0, class 1; {clobber}; v4 = load v2, class 1; return v4"));
    }
}
