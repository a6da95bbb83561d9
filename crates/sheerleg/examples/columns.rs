//! An expression JIT for columnar queries: `SELECT sum(...) WHERE ...` becomes one loop over the host's arrays.
//!
//!     cargo run --release --example columns

use std::error::Error;
use std::time::Instant;

use sheerleg::{Builder, Hosts, Module, Op, Program, RunError, Signature, Type, Typed, Value};

/// An expression over one row. Every value is an `i64`, and any but zero is true.
enum Expr {
    Column(usize),
    Number(i64),
    /// Arithmetic or a comparison.
    Binary(Op, Box<Expr>, Box<Expr>),
    /// Only the arm that is chosen runs, so the other may divide by zero.
    If(Box<[Expr; 3]>),
    In(Box<Expr>, Vec<i64>),
}

fn binary(x: Expr, op: Op, y: Expr) -> Expr {
    Expr::Binary(op, Box::new(x), Box::new(y))
}

impl Expr {
    /// `columns` holds each column's address, and `offset` is the row's distance from it.
    fn build(&self, b: &mut Builder, columns: &[Value], offset: Value) -> Value {
        match self {
            Expr::Column(index) => {
                let address = b.add(columns[*index], offset);
                b.load(Type::I64, address, 0)
            }
            Expr::Number(number) => b.constant(*number),
            Expr::Binary(op, x, y) => {
                let (x, y) = (x.build(b, columns, offset), y.build(b, columns, offset));
                let result = b.binary(*op, x, y);
                if op.is_test() { b.extend_u(result) } else { result }
            }
            Expr::If(parts) => {
                let [test, then, otherwise] = &**parts;
                let test = test.build(b, columns, offset);
                let is_true = b.ne(test, 0);
                b.if_else(is_true, |b| then.build(b, columns, offset), |b| otherwise.build(b, columns, offset))
            }
            Expr::In(value, list) => {
                let value = value.build(b, columns, offset);
                b.match_keys(value, &[list], |b, arm| b.constant(i64::from(arm.is_some())))
            }
        }
    }
}

/// A compiled query over `N` columns.
struct Query<const N: usize>(Typed<(*const *const i64, i64), i64>);

impl<const N: usize> Query<N> {
    fn compile(term: &Expr, filter: &Expr) -> Result<Self, Box<dyn Error>> {
        let mut b = Builder::new(&Signature::new(&[Type::I64; 2], &[Type::I64]));
        let columns: Vec<_> = (0..N as u32).map(|index| b.load(Type::I64, b.param(0), 8 * index)).collect();
        let sum = b.variable_with(0i64);
        b.for_range(0, b.param(1), |b, row, rows| {
            let offset = b.mul(row, 8);
            let verdict = filter.build(b, &columns, offset);
            let is_rejected = b.eq(verdict, 0);
            b.jump_if(is_rejected, rows.next);
            let term = term.build(b, &columns, offset);
            let total = b.add(sum, term);
            b.set(sum, total);
        });
        let total = b.get(sum);
        b.ret(&[total]);

        let mut module = Module::new();
        let id = module.add("query", b.finish()?)?;
        // SAFETY: only `run` calls it, with `N` columns that each have the stated number of rows.
        Ok(Query(unsafe { Program::new(&module, &Hosts::new())?.typed_unchecked(id) }?))
    }

    fn run(&self, columns: [&[i64]; N]) -> Result<i64, RunError> {
        let rows = columns.iter().map(|column| column.len()).min().unwrap_or(0);
        self.0.call((columns.map(<[i64]>::as_ptr).as_ptr(), rows as i64))
    }
}

const PRICE: Expr = Expr::Column(0);
const QUANTITY: Expr = Expr::Column(1);
const REGION: Expr = Expr::Column(2);
const REGIONS: [i64; 7] = [1, 2, 4, 7, 8, 500, 999];

fn main() -> Result<(), Box<dyn Error>> {
    let column = |modulus: i64| (0..1_000_000).map(|row| row * 7919 % modulus).collect::<Vec<_>>();
    let (prices, quantities, regions) = (column(10_007), column(11), column(1009));

    // SELECT sum(IF(quantity > 0, price / quantity, price)) WHERE region IN (1, 2, 4, 7, 8, 500, 999)
    let has_any = binary(QUANTITY, Op::GtS, Expr::Number(0));
    let term = Expr::If(Box::new([has_any, binary(PRICE, Op::DivS, QUANTITY), PRICE]));
    let started = Instant::now();
    let query = Query::compile(&term, &Expr::In(Box::new(REGION), REGIONS.into()))?;
    let compiled = Instant::now();
    let sum = query.run([&prices, &quantities, &regions])?;
    println!("sum {sum}: compiled in {:.1?}, ran in {:.1?}", compiled - started, compiled.elapsed());

    let chosen = (0..prices.len()).filter(|&row| REGIONS.contains(&regions[row]));
    assert_eq!(sum, chosen.map(|row| prices[row].checked_div(quantities[row]).unwrap_or(prices[row])).sum());
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_sum_is_that_of_plain_rust() {
        main().unwrap();
    }

    #[test]
    fn a_trap_is_an_error_and_the_query_runs_again() {
        let query = Query::compile(&binary(PRICE, Op::DivS, QUANTITY), &Expr::Number(1)).unwrap();
        assert_eq!(query.run([&[6, 8], &[3, 0]]).unwrap_err().to_string(), "integer divide by zero");
        assert_eq!(query.run([&[6, 8], &[3, 2]]).unwrap(), 6);
        assert_eq!(query.run([&[], &[1]]).unwrap(), 0);
    }
}
