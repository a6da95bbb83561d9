//! `inline_at` and `finish_at` together, as a runtime would use them.

use std::sync::{Arc, Mutex};

use sheerleg::{Builder, FuncId, Function, Linker, Order, Signature, Type, enter};

use crate::{define, parse};

const ROUNDS: i64 = 3;

/// A nest of loops that triples a number and adds one, by an inlined call within an inlined call. Gives it from its
/// start and from its inner loop.
fn nest() -> [Function; 2] {
    let module =
        parse("function triple(x: i64) -> i64 {; s = frame_state 2, 20, (x); v = checked_mul x, 3, s, 7; return v; }");
    let triple = module[FuncId::new(0)].body().unwrap();
    let mut b = Builder::new(triple.signature());
    let state = b.frame_state(1, 10, &[], None);
    let tripled = b.inline_at(triple, &[b.param(0)], state)[0];
    let next = b.add(tripled, 1);
    b.ret(&[next]);
    let step = b.finish().unwrap();

    b.start(&Signature::new(&[Type::I64; 2], &[Type::I64]), Order::Any);
    let (x, rows, columns) = (b.variable_with(b.param(0)), b.variable_with(b.param(1)), b.variable(Type::I64));
    let [outer, inner, latch, done] = [(); 4].map(|()| b.label());
    b.jump(outer);
    b.bind(outer);
    b.set(columns, ROUNDS);
    b.jump(inner);
    for (label, counter, again, after) in [(inner, columns, inner, latch), (latch, rows, outer, done)] {
        b.bind(label);
        if label == inner {
            let [before, counters @ ..] = [x, rows, columns].map(|variable| b.get(variable));
            let state = b.frame_state(0, 5, &counters, None);
            let next = b.inline_at(&step, &[before], state)[0];
            b.set(x, next);
        }
        let left = b.sub(counter, 1);
        b.set(counter, left);
        let goes_on = b.ne(left, 0);
        b.branch(goes_on, again, after);
    }
    b.bind(done);
    let result = b.get(x);
    b.ret(&[result]);

    let entry = b.label_with(&[Type::I64; 3]);
    let values = b.bind(entry).to_vec();
    [x, rows, columns].into_iter().zip(values).for_each(|(variable, value)| b.set(variable, value));
    b.jump(inner);
    let replacement = b.finish_at(entry).unwrap();
    [b.finish().unwrap(), replacement]
}

type Frames = Vec<(u32, u32, Vec<i64>)>;

fn judge(mut x: i64, rows: i64, first_columns: i64) -> Result<i64, Frames> {
    for row in (1..=rows).rev() {
        for column in (1..=if row == rows { first_columns } else { ROUNDS }).rev() {
            x = x.checked_mul(3).ok_or(vec![(0, 5, vec![row, column]), (1, 10, vec![]), (2, 20, vec![x])])? + 1;
        }
    }
    Ok(x)
}

#[test]
fn code_entered_at_an_inner_loop_gives_results_or_the_inlined_frames() {
    let (mut linker, exit) = (Linker::default(), Arc::new(Mutex::new(None)));
    nest().iter().enumerate().for_each(|(index, function)| define(&mut linker, FuncId::new(index), function));
    let seen = exit.clone();
    linker.on_deoptimize(move |exit| {
        let frames = exit.frames.iter().map(|frame| {
            (frame.function, frame.position, frame.values.iter().map(|value| value.bits() as i64).collect())
        });
        *seen.lock().unwrap() = Some(frames.collect::<Frames>());
        Ok(vec![0i64.into()])
    });
    let image = linker.finish().unwrap();
    let run = |index: usize, args: [i64; 3]| {
        // SAFETY: both functions take at most three integers, and touch no memory.
        let result = unsafe { enter(image.address(FuncId::new(index)).unwrap(), args.map(|arg| arg as u64)) };
        exit.lock().unwrap().take().map_or(Ok(result.unwrap() as i64), Err)
    };
    // Each power of three overflows one trip sooner, from the first to beyond the last.
    for x in (0..40).map(|power| 3i64.pow(power)) {
        assert_eq!(run(0, [x, 4, 0]), judge(x, 4, ROUNDS));
        (1..=ROUNDS).for_each(|columns| assert_eq!(run(1, [-x, 4, columns]), judge(-x, 4, columns)));
    }
}
