//! An expression JIT for columnar queries: `SELECT value WHERE filter` becomes one loop over the host's arrays.
//!
//!     cargo run --release --example columns

use std::time::Instant;

use sheerleg::{Access, AliasClass, Builder, Hosts, Label, Module, Op, Program, Signature, Type, Typed, Value};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The classes promise that a store of a result changes no column.
const INPUT: Access = Access::at(0).class(AliasClass(1));
const OUTPUT: Access = Access::at(0).class(AliasClass(2));

#[derive(Clone, Copy)]
enum Column<'a> {
    Integers(&'a [i64]),
    Floats(&'a [f64]),
}

impl Column<'_> {
    /// The type of the values, their address and their number.
    fn parts(self) -> (Type, *const u8, usize) {
        match self {
            Column::Integers(values) => (Type::I64, values.as_ptr().cast(), values.len()),
            Column::Floats(values) => (Type::F64, values.as_ptr().cast(), values.len()),
        }
    }
}

/// The operation on two integers, and the one for all other operands.
#[derive(Clone, Copy)]
struct Operator(Op, Op);

const PLUS: Operator = Operator(Op::Add, Op::FAdd);
const TIMES: Operator = Operator(Op::Mul, Op::FMul);
const OVER: Operator = Operator(Op::DivS, Op::FDiv);
const BELOW: Operator = Operator(Op::LtS, Op::FLt);

enum Expression {
    Column(usize),
    Integer(i64),
    Float(f64),
    Binary(Box<Expression>, Operator, Box<Expression>),
    In(Box<Expression>, Vec<i64>),
}

impl Expression {
    fn with(self, operator: Operator, other: Expression) -> Expression {
        Expression::Binary(self.into(), operator, other.into())
    }
}

/// The row that the loop is at.
struct Row<'a> {
    /// Each column's type and address.
    columns: &'a [(Type, Value)],
    offset: Value,
}

impl Row<'_> {
    fn evaluate(&self, b: &mut Builder, expression: &Expression) -> Value {
        match expression {
            // The builder reuses the load of a column that is named twice.
            Expression::Column(index) => {
                let (ty, start) = self.columns[*index];
                let address = b.add(start, self.offset);
                b.load(ty, address, INPUT)
            }
            Expression::Integer(number) => b.constant(*number),
            Expression::Float(number) => b.constant(*number),
            Expression::Binary(left, Operator(on_integers, on_floats), right) => {
                let [x, y] = [left, right].map(|side| self.evaluate(b, side));
                if [x, y].map(|side| b.type_of(side)) == [Some(Type::I64); 2] {
                    return b.binary(*on_integers, x, y);
                }
                let [x, y] = [x, y].map(|side| to_float(b, side));
                b.binary(*on_floats, x, y)
            }
            Expression::In(value, keys) => {
                let value = self.evaluate(b, value);
                b.match_keys(value, &[keys], |b, arm| b.constant(arm.is_some()))
            }
        }
    }

    /// Goes on only if every test holds. A later one runs only after the earlier ones, so they may protect it.
    fn require(&self, b: &mut Builder, tests: &[Expression], otherwise: Label) {
        for test in tests {
            let holds = self.evaluate(b, test);
            b.jump_unless(holds, otherwise);
        }
    }
}

fn to_float(b: &mut Builder, number: Value) -> Value {
    if b.type_of(number) == Some(Type::F64) { number } else { b.convert_s(Type::F64, number) }
}

struct Query {
    schema: Vec<Type>,
    /// Takes the columns, the number of rows and room for the results, and gives the number of those.
    scan: Typed<(*const *const u8, usize, *mut f64), usize>,
}

impl Query {
    /// The builder checks the types, so a test that is no condition is an error here.
    fn compile(schema: &[Type], value: &Expression, filter: &[Expression]) -> Result<Query> {
        let mut b = Builder::new(&Signature::new(&[Type::I64; 3], &[Type::I64]));
        let [table, rows, output] = [0, 1, 2].map(|index| b.param(index));
        let columns: Vec<_> = schema.iter().zip(0..).map(|(&ty, k)| (ty, b.load(Type::I64, table, 8 * k))).collect();
        let kept = b.variable_with(0usize);
        b.for_range(0, rows, |b, index, scan| {
            let row = Row { columns: &columns, offset: b.mul(index, 8) };
            row.require(b, filter, scan.next);
            let value = row.evaluate(b, value);
            let value = to_float(b, value);
            let offset = b.mul(kept, 8);
            let address = b.add(output, offset);
            b.store(address, value, OUTPUT);
            let more = b.add(kept, 1);
            b.set(kept, more);
        });
        let kept = b.get(kept);
        b.ret(&[kept]);

        let mut module = Module::new();
        let id = module.add("scan", b.finish()?)?;
        // SAFETY: only `run` calls it, with whole columns of this schema and room for every row.
        let scan = unsafe { Program::new(&module, &Hosts::new())?.typed_unchecked(id) }?;
        Ok(Query { schema: schema.into(), scan })
    }

    fn run(&self, table: &[Column]) -> Result<Vec<f64>> {
        let (schema, starts, lengths): (Vec<_>, Vec<_>, Vec<_>) = table.iter().map(|column| column.parts()).collect();
        let rows = lengths.first().copied().unwrap_or(0);
        if schema != self.schema || lengths.iter().any(|&length| length != rows) {
            return Err("the columns do not fit the query".into());
        }
        let mut output = vec![0.0; rows];
        let kept = self.scan.call((starts.as_ptr(), rows, output.as_mut_ptr()))?;
        output.truncate(kept);
        Ok(output)
    }
}

const SCHEMA: [Type; 2] = [Type::I64, Type::F64];
const QUANTITY: Expression = Expression::Column(0);
const PRICE: Expression = Expression::Column(1);
const PACK_SIZES: [i64; 7] = [1, 2, 4, 7, 8, 500, 999];

fn main() -> Result<()> {
    let quantities: Vec<_> = (0..1_000_000).map(|row| row * 7919 % 1009).collect();
    let prices: Vec<_> = (0..1_000_000).map(|row| f64::from(row % 10_007) / 100.0).collect();

    // SELECT price * quantity + 0.5 WHERE quantity IN (1, 2, 4, 7, 8, 500, 999) AND 100 / quantity < 50
    let value = PRICE.with(TIMES, QUANTITY).with(PLUS, Expression::Float(0.5));
    let filter = [
        Expression::In(QUANTITY.into(), PACK_SIZES.into()),
        Expression::Integer(100).with(OVER, QUANTITY).with(BELOW, Expression::Integer(50)),
    ];
    let started = Instant::now();
    let query = Query::compile(&SCHEMA, &value, &filter)?;
    let compiled = Instant::now();
    let results = query.run(&[Column::Integers(&quantities), Column::Floats(&prices)])?;
    println!("{} rows: compiled in {:.1?}, ran in {:.1?}", results.len(), compiled - started, compiled.elapsed());

    let rows = quantities.into_iter().zip(prices);
    let kept = rows.filter(|(quantity, _)| PACK_SIZES.contains(quantity) && 100 / quantity < 50);
    assert_eq!(results, kept.map(|(quantity, price)| price * quantity as f64 + 0.5).collect::<Vec<_>>());
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::Column::{Floats, Integers};
    use super::*;

    #[test]
    fn the_results_are_those_of_plain_rust() {
        main().unwrap();
    }

    #[test]
    fn a_trap_is_an_error_and_the_query_runs_again() {
        let query = Query::compile(&[Type::I64], &Expression::Integer(7).with(OVER, QUANTITY), &[]).unwrap();
        assert_eq!(query.run(&[Integers(&[3, 0])]).unwrap_err().to_string(), "integer divide by zero");
        assert_eq!(query.run(&[Integers(&[3, -1])]).unwrap(), [2.0, -7.0]);
        assert_eq!(query.run(&[Integers(&[])]).unwrap(), []);
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        let error = Query::compile(&SCHEMA, &PRICE, &[PRICE]).err().unwrap();
        assert!(error.to_string().contains("a condition must be i32, not f64"), "{error}");
        let query = Query::compile(&SCHEMA, &PRICE, &[]).unwrap();
        assert!(query.scan.is_plain());
        for table in [&[Integers(&[1, 2]), Floats(&[1.0])][..], &[Floats(&[]), Floats(&[])], &[Integers(&[1])]] {
            assert_eq!(query.run(table).unwrap_err().to_string(), "the columns do not fit the query");
        }
    }
}
