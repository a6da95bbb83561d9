//! The loops of `kernels.sir` for LLVM, and the data for both. `race.py` builds this with `-O`, so integers wrap.
//!
//! References tell LLVM what the alias classes tell Sheerleg. A kernel that writes and has no classes takes columns of
//! cells, which may overlap. Each kernel is kept out of line, because rustc forgets that knowledge when it inlines.

use std::cell::Cell;

include!("../columns.rs");

// The columns, with what `fill_columns` puts in them. A kernel gives `OUT` whatever type it needs.
const KEYS: usize = 0;
const AMOUNTS: usize = 1;
const SORTED: usize = 2;
const SAMPLES: usize = 3;
const FILTER: usize = 4;
const SIZES: usize = 5;
const VECTORS: usize = 6;
const POINTS: usize = 7;
const VALUES: usize = 8;
const TEXT: usize = 9;
const CODE: usize = 10;
const OUT: usize = 11;
const COLUMNS: usize = 12;

type Cells<T> = Column<Cell<T>>;

unsafe fn fill_columns(columns: *const *mut u8, mut random: impl FnMut() -> u64) {
    fill(columns, KEYS, || random() as u8);
    fill(columns, AMOUNTS, || (random() % 3000) as i32);
    fill(columns, SAMPLES, || random() as i16);
    fill(columns, POINTS, || (random() % 10000) as f64 / 8.0);
    fill(columns, TEXT, || b"etaoinshrdlu0123456789    \t\n"[random() as usize % 28]);
    fill(columns, OUT, || random() as u8);
    fill(columns, VALUES, || match random() % 50 {
        0 => Value { tag: FLOAT, payload: (random() as f64).to_bits() },
        _ => Value { tag: INTEGER, payload: random() % 1000 },
    });

    let mut last = 0;
    fill(columns, SORTED, || {
        last += (random() % 7) as i32;
        last
    });

    column(columns, FILTER).slice_mut(5).copy_from_slice(&[0.2f32, 0.4, 0.2, -0.37, 0.2]);
    // The width of an image. Odd row counts, which are only checked, take the second.
    column(columns, SIZES).slice_mut(2).copy_from_slice(&[200i32, 5]);

    for (i, (items, length)) in [(AMOUNTS, ROWS), (OUT, ROWS), (OUT, 0)].into_iter().enumerate() {
        column(columns, VECTORS)[i] = Vector { items: columns.add(items).read().cast(), length, capacity: ROWS };
    }

    // do { b = b * 3 + a + 7; a -= 1 } while (a); return b.
    let sum = [[1u8, 1], [0, 3], [5, 0], [1, 0], [3, 0], [0, 7], [3, 0], [2, 1]];
    let count_down = [[1, 0], [0, 1], [4, 0], [2, 0], [1, 0], [6, 0], [1, 1], [7, 0]];
    column(columns, CODE).slice_mut(2).copy_from_slice(&[sum, count_down]);
}

#[inline(never)]
fn group_totals(rows: usize, keys: &Column<u8>, amounts: &Column<i32>, groups: &mut Column<i64>) -> i64 {
    for g in 0..256 * 3 {
        groups[g] = 0;
    }
    for i in 0..rows {
        let (group, amount) = (keys[i] as usize * 3, amounts[i] as i64);
        groups[group] += amount;
        groups[group + 1] += 1;
        if amount > groups[group + 2] {
            groups[group + 2] = amount;
        }
    }
    0
}

fn is_leap(year: i32) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

#[inline(never)]
fn year_lengths(rows: usize, keys: &Cells<u8>, amounts: &Cells<i32>, out: &Cells<i32>) -> i64 {
    for i in 0..rows as i32 {
        if keys[i as usize].get() == 0 {
            out[i as usize].set(0);
        } else {
            out[i as usize].set(365 + is_leap(amounts[i as usize].get()) as i32);
        }
    }
    0
}

#[inline(never)]
fn biquad(rows: usize, samples: &Cells<i16>, filter: &Cells<f32>, out: &Cells<f32>) -> i64 {
    filter[5].set(0.0);
    filter[6].set(0.0);
    for i in 0..rows as i32 {
        let x = samples[i as usize].get() as f32;
        let y = filter[0].get() * x + filter[5].get();
        filter[5].set(filter[1].get() * x - filter[3].get() * y + filter[6].get());
        filter[6].set(filter[2].get() * x - filter[4].get() * y);
        out[i as usize].set(y);
    }
    0
}

#[inline(never)]
fn mix(rows: usize, samples: &Column<i16>, out: &mut Column<i16>) -> i64 {
    for i in 0..rows as i32 {
        let mixed = samples[(2 * i) as usize] as i32 * 200 + samples[(2 * i + 1) as usize] as i32 * 150;
        out[i as usize] = (mixed >> 8).clamp(-32768, 32767) as i16;
    }
    0
}

#[inline(never)]
fn box_blur(rows: usize, pixels: &Cells<u8>, sizes: &Cells<i32>, out: &Cells<u8>) -> i64 {
    let width = sizes[rows & 1].get();
    for y in 1..rows as i32 / width - 1 {
        for x in 1..width - 1 {
            let mut total = 0;
            for dy in -1..2 {
                for dx in -1..2 {
                    total += pixels[((y + dy) * width + x + dx) as usize].get() as i32;
                }
            }
            out[(y * width + x) as usize].set((total / 9) as u8);
        }
    }
    0
}

#[inline(never)]
fn gray_rotated(rows: usize, pixels: &Column<u8>, sizes: &Column<i32>, out: &mut Column<u8>) -> i64 {
    let width = sizes[rows & 1] as usize;
    let height = rows / width;
    for y in 0..height {
        for x in 0..width {
            let at = (y * width + x) * 3;
            let gray = pixels[at] as i32 * 77 + pixels[at + 1] as i32 * 150 + pixels[at + 2] as i32 * 29;
            out[x * height + (height - 1 - y)] = (gray >> 8) as u8;
        }
    }
    0
}

#[repr(C)]
struct Vector {
    items: *mut i32,
    length: usize,
    capacity: usize,
}

impl Vector {
    fn get(&self, index: usize) -> i32 {
        assert!(index < self.length);
        unsafe { *self.items.add(index) }
    }

    fn set(&mut self, index: usize, item: i32) {
        assert!(index < self.length);
        unsafe { *self.items.add(index) = item }
    }

    fn push(&mut self, item: i32) {
        assert!(self.length != self.capacity);
        unsafe { *self.items.add(self.length) = item }
        self.length += 1;
    }
}

#[inline(never)]
fn moving_sum(rows: usize, vectors: &mut Column<Vector>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        total += vectors[0].get(i);
        if i >= 16 {
            total -= vectors[0].get(i - 16);
        }
        vectors[1].set(i, total);
    }
    total as i64
}

#[inline(never)]
fn dedup(rows: usize, vectors: &mut Column<Vector>) -> i64 {
    vectors[2].length = 0;
    for i in 0..rows {
        if i == 0 || vectors[0].get(i) != vectors[0].get(i - 1) {
            let item = vectors[0].get(i);
            vectors[2].push(item);
        }
    }
    vectors[2].length as i64
}

type Point = [f64; 3];

fn subtract(a: &Point, b: &Point) -> Point {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn dot(a: &Point, b: &Point) -> f64 {
    let mut total = 0.0;
    for axis in 0..3 {
        total += a[axis] * b[axis];
    }
    total
}

#[inline(never)]
fn longest_step(rows: usize, points: &Column<Point>) -> i64 {
    let (mut last, mut longest, mut found) = (points[0], 0.0, 0);
    for i in 1..rows / 2 {
        let here = points[i];
        let step = subtract(&here, &last);
        let square = dot(&step, &step);
        if square > longest {
            (longest, found) = (square, i);
        }
        last = here;
    }
    found as i64
}

const INTEGER: u32 = 0;
const FLOAT: u32 = 1;

#[repr(C)]
struct Value<Tag, Payload> {
    tag: Tag,
    payload: Payload,
}

type ValueCell = Value<Cell<u32>, Cell<u64>>;

fn integer(number: u64) -> ValueCell {
    Value { tag: Cell::new(INTEGER), payload: Cell::new(number) }
}

fn to_float(value: &ValueCell) -> f64 {
    if value.tag.get() == INTEGER {
        return value.payload.get() as i64 as f64;
    }
    f64::from_bits(value.payload.get())
}

fn add_values(result: &ValueCell, a: &ValueCell, b: &ValueCell) {
    if a.tag.get() == INTEGER && b.tag.get() == INTEGER {
        result.payload.set(a.payload.get() + b.payload.get());
        result.tag.set(INTEGER);
    } else {
        result.payload.set((to_float(a) + to_float(b)).to_bits());
        result.tag.set(FLOAT);
    }
}

#[inline(never)]
fn dynamic_add(rows: usize, values: &Column<ValueCell>, out: &Column<ValueCell>) -> i64 {
    let partial = integer(0);
    for i in 0..rows {
        add_values(&partial, &values[i], &values[i + 1]);
        add_values(&out[i], &partial, &integer(1));
    }
    0
}

struct Scanner<'a> {
    text: &'a Column<u8>,
    position: i64,
    length: i64,
}

impl Scanner<'_> {
    fn peek(&self) -> i32 {
        if self.position >= self.length {
            return -1;
        }
        self.text[self.position as usize] as i32
    }

    fn advance(&mut self) {
        self.position += 1;
    }
}

fn is_digit(c: i32) -> bool {
    (48..=57).contains(&c)
}

#[inline(never)]
fn sum_numbers(rows: usize, text: &Column<u8>) -> i64 {
    let mut scanner = Scanner { text, position: 0, length: rows as i64 };
    let mut total = 0;
    while scanner.peek() != -1 {
        if is_digit(scanner.peek()) {
            let mut number = 0;
            while is_digit(scanner.peek()) {
                number = number * 10 + (scanner.peek() - 48) as i64;
                scanner.advance();
            }
            total += number;
        } else {
            scanner.advance();
        }
    }
    total
}

#[inline(never)]
fn count_words(rows: usize, text: &Column<u8>) -> i64 {
    let (mut words, mut lines, mut inside) = (0i32, 0i32, false);
    for i in 0..rows as i32 {
        let c = text[i as usize];
        if c == b'\n' {
            lines += 1;
        }
        if c == b' ' || c == b'\n' || c == b'\t' {
            inside = false;
        } else if !inside {
            inside = true;
            words += 1;
        }
    }
    (words as i64) << 32 | lines as i64
}

#[inline(never)]
fn stack_machine(rows: usize, code: &Column<u8>) -> i64 {
    let (mut stack, mut locals) = ([0i64; 16], [rows as i64 / 14 + 1, 1, 0, 0]);
    let (stack, locals) = (stack.as_mut_ptr(), locals.as_mut_ptr());
    let (item, local) = (|i: i32| stack.wrapping_offset(i as isize), |i: u8| locals.wrapping_add(i as usize));
    let (mut next, mut depth) = (0i32, 0i32);
    loop {
        let operand = code[(next + 1) as usize];
        next += 2;
        unsafe {
            match code[(next - 2) as usize] {
                0 => {
                    *item(depth) = operand as i64;
                    depth += 1;
                }
                1 => {
                    *item(depth) = *local(operand);
                    depth += 1;
                }
                2 => {
                    depth -= 1;
                    *local(operand) = *item(depth);
                }
                3 => {
                    depth -= 1;
                    *item(depth - 1) += *item(depth);
                }
                4 => {
                    depth -= 1;
                    *item(depth - 1) -= *item(depth);
                }
                5 => {
                    depth -= 1;
                    *item(depth - 1) *= *item(depth);
                }
                6 => {
                    depth -= 1;
                    if *item(depth) != 0 {
                        next = operand as i32;
                    }
                }
                _ => return *item(depth - 1),
            }
        }
    }
}

#[inline(never)]
fn binary_search(rows: usize, amounts: &Column<i32>, sorted: &Column<i32>) -> i64 {
    let mut total = 0;
    for i in 0..rows / 8 {
        let (mut low, mut high) = (0i32, 1000);
        while low < high {
            let middle = (low + high) / 2;
            if sorted[middle as usize] < amounts[i] {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        total += low as i64;
    }
    total
}

#[inline(never)]
fn insertion_sort(rows: usize, amounts: &Cells<i32>, out: &Cells<i32>) -> i64 {
    for run in 0..rows as i32 / 16 {
        let start = run * 16;
        for i in start..start + 16 {
            let (item, mut j) = (amounts[i as usize].get(), i);
            while j > start && out[(j - 1) as usize].get() > item {
                out[j as usize].set(out[(j - 1) as usize].get());
                j -= 1;
            }
            out[j as usize].set(item);
        }
    }
    0
}

export! {
    group_totals(KEYS, AMOUNTS, OUT);
    year_lengths(KEYS, AMOUNTS, OUT);
    biquad(SAMPLES, FILTER, OUT);
    mix(SAMPLES, OUT);
    box_blur(KEYS, SIZES, OUT);
    gray_rotated(KEYS, SIZES, OUT);
    moving_sum(VECTORS);
    dedup(VECTORS);
    longest_step(POINTS);
    dynamic_add(VALUES, OUT);
    sum_numbers(TEXT);
    count_words(TEXT);
    stack_machine(CODE);
    binary_search(AMOUNTS, SORTED);
    insertion_sort(AMOUNTS, OUT);
}
