//! The loops of `kernels.sir` for LLVM, and the data for both. `race.py` builds this with `-O`, so integers wrap.
//!
//! A kernel takes its columns as references, which tells LLVM what the alias classes tell Sheerleg. Each is kept out of
//! line, because rustc forgets that knowledge when it inlines. Only a `slice` checks its bounds.

include!("../columns.rs");

// The columns, with what `fill_columns` puts in them. A kernel gives `OUT` whatever type it needs.
const PRICE: usize = 0;
const DISCOUNT: usize = 1;
const DATE: usize = 2;
const HAS_PRICE: usize = 3;
const HAS_DISCOUNT: usize = 4;
const COST: usize = 5;
const TAX: usize = 6;
const OUT: usize = 7;
const TABLE: usize = 8;
const OFFSETS: usize = 9;
const TEXT: usize = 10;
const WIDE: usize = 11;
const PIXELS: usize = 12;
const SAMPLES: usize = 13;
const TAGGED: usize = 14;
const SETTINGS: usize = 15;
const CODE: usize = 16;
const COLUMNS: usize = 17;

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

#[repr(C)]
struct Entry {
    key: u64,
    value: i64,
}

#[repr(C)]
struct Totals {
    sum: i64,
    count: i64,
}

/// Numbers that no compiler can know. Odd row counts, which are only checked, take a second set with a short `length`.
#[repr(C)]
struct Settings {
    width: usize,
    length: usize,
    scale: i32,
    bias: i32,
    limit: i32,
    clamps: i32,
}

#[derive(Clone, Copy)]
struct Span {
    start: i32,
    end: i32,
}

#[repr(C)]
struct Instruction {
    opcode: u8,
    target: u8,
    source: u8,
    number: u8,
}

extern "C" {
    fn memcmp(a: *const u8, b: *const u8, length: usize) -> i32;
}

impl<T> Column<T> {
    fn slice(&self, length: usize) -> &[T] {
        unsafe { std::slice::from_raw_parts(self.0.as_ptr(), length) }
    }
}

/// Reads from a slice, or makes the kernel fail.
macro_rules! at {
    ($slice:ident, $index:expr) => {
        match $slice.get($index) {
            Some(item) => *item,
            None => return -1,
        }
    };
}

/// Writes to a slice, or makes the kernel fail.
macro_rules! set {
    ($slice:ident, $index:expr, $value:expr) => {
        match ($value, $slice.get_mut($index)) {
            (value, Some(item)) => *item = value,
            (_, None) => return -1,
        }
    };
}

unsafe fn fill_columns(columns: *const *mut u8, mut random: impl FnMut() -> u64) {
    fill(columns, PRICE, || (random() % 15000 + 1) as i64);
    fill(columns, DISCOUNT, || (random() % 11) as i64);
    fill(columns, DATE, || (random() % 2500) as i32);
    fill(columns, HAS_PRICE, || (random() | random() | random() | random()) as u8);
    fill(columns, HAS_DISCOUNT, || (random() | random() | random() | random()) as u8);
    fill(columns, COST, || (random() % 1000) as f64);
    fill(columns, TAX, || (random() % 10) as f64 / 100.0);
    fill(columns, OUT, || random() as u8);
    fill(columns, WIDE, || (random() as i128 - (1 << 55)) * random() as i128 >> 20);
    fill(columns, PIXELS, || random() as u8);
    fill(columns, SAMPLES, || random() as i16);
    fill(columns, TAGGED, || tag(random() as i32));

    let table = column::<Entry>(columns, TABLE);
    for key in (1..15000u64).step_by(2) {
        let mut at = (key * GOLDEN >> 50) as usize;
        while table[at].key != 0 {
            at = (at + 1) & 0x3fff;
        }
        table[at] = Entry { key, value: key as i64 * 3 };
    }

    let (offsets, text) = (column::<u32>(columns, OFFSETS), column::<u8>(columns, TEXT));
    for i in 0..ROWS {
        let word = ["AUTOMOBILE", "BUILDING", "FURNITURE", "MACHINERY", "HOUSEHOLDS"][random() as usize % 5];
        text.0[offsets[i] as usize..][..word.len()].copy_from_slice(word.as_bytes());
        offsets[i + 1] = offsets[i] + word.len() as u32;
    }

    let settings = column(columns, SETTINGS);
    settings[0] = Settings { width: 128, length: ROWS, scale: 7, bias: -100, limit: 0, clamps: 0 };
    settings[1] = Settings { width: 3, length: 20, scale: 5, bias: 9, limit: 40000, clamps: 1 };

    // r1 += r0; r2 = r1 >> 3; r1 ^= r2; count r0 down and start again; return r1.
    let program = [[0u8, 1, 0, 0], [2, 2, 1, 3], [1, 1, 2, 0], [3, 0, 0, 0], [4, 1, 0, 0]];
    column(columns, CODE).slice_mut(program.len()).copy_from_slice(&program);
}

/// Sums 64-bit integers.
#[inline(never)]
fn sum(rows: usize, price: &Column<i64>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        total += price[i];
    }
    total
}

/// Finds the greatest of 32-bit integers.
#[inline(never)]
fn max32(rows: usize, date: &Column<i32>) -> i64 {
    let mut latest = i32::MIN;
    for i in 0..rows {
        latest = latest.max(date[i]);
    }
    latest as i64
}

/// Computes a column of doubles from two others.
#[inline(never)]
fn project(rows: usize, cost: &Column<f64>, tax: &Column<f64>, out: &mut Column<f64>) -> i64 {
    for i in 0..rows {
        out[i] = cost[i] * (1.0 - tax[i]) * (1.0 + tax[i]);
    }
    0
}

fn bit(bitmap: &Column<u8>, i: usize) -> bool {
    bitmap[i >> 3] >> (i & 7) & 1 != 0
}

/// Sums the products in the rows that pass six tests, with a branch for each test.
#[inline(never)]
fn q6_branchy(
    rows: usize,
    price: &Column<i64>,
    discount: &Column<i64>,
    date: &Column<i32>,
    has_price: &Column<u8>,
    has_discount: &Column<u8>,
) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        let known = bit(has_price, i) && bit(has_discount, i);
        if known && date[i] >= 500 && date[i] < 1500 && discount[i] >= 3 && discount[i] <= 7 {
            total += price[i] * discount[i];
        }
    }
    total
}

/// Sums the products in the rows that pass six tests, without branches.
#[inline(never)]
fn q6_select(
    rows: usize,
    price: &Column<i64>,
    discount: &Column<i64>,
    date: &Column<i32>,
    has_price: &Column<u8>,
    has_discount: &Column<u8>,
) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        let (day, cut, product) = (date[i], discount[i], price[i] * discount[i]);
        let wanted = bit(has_price, i) & bit(has_discount, i) & (day >= 500) & (day < 1500) & (cut >= 3) & (cut <= 7);
        total += if wanted { product } else { 0 };
    }
    total
}

/// Takes one of two cheap arms, on a condition that cannot be predicted.
#[inline(never)]
fn case_when(rows: usize, price: &Column<i64>, date: &Column<i32>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        let amount = price[i];
        total = if date[i] < 1250 { total + amount } else { total ^ 1 };
    }
    total
}

/// Lists the rows that pass a test, without branches.
#[inline(never)]
fn selvec(rows: usize, date: &Column<i32>, out: &mut Column<u32>) -> i64 {
    let mut count = 0;
    for i in 0..rows {
        out[count] = i as u32;
        count += (date[i] < 1250) as usize;
    }
    count as i64
}

/// Looks each key up in a hash table with linear probing.
#[inline(never)]
fn probe(rows: usize, price: &Column<u64>, table: &Column<Entry>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        let key = price[i];
        let mut at = (key * GOLDEN >> 50) as usize;
        loop {
            if table[at].key == key {
                total += table[at].value;
                break;
            }
            if table[at].key == 0 {
                break;
            }
            at = (at + 1) & 0x3fff;
        }
    }
    total
}

/// Hashes each key by folding the halves of a 128-bit product.
#[inline(never)]
fn foldhash(rows: usize, price: &Column<u64>, out: &mut Column<u64>) -> i64 {
    for i in 0..rows {
        let product = (price[i] ^ 0x243f_6a88_85a3_08d3) as u128 * GOLDEN as u128;
        out[i] = product as u64 ^ (product >> 64) as u64;
    }
    0
}

/// Counts the strings that equal a constant, with `memcmp`.
#[inline(never)]
fn streq(rows: usize, offsets: &Column<u32>, text: &Column<u8>) -> i64 {
    let mut count = 0;
    for i in 0..rows {
        let start = offsets[i];
        if offsets[i + 1] - start == 10
            && unsafe { memcmp(text.0.as_ptr().add(start as usize), b"AUTOMOBILE".as_ptr(), 10) } == 0
        {
            count += 1;
        }
    }
    count
}

/// Counts the strings that hold an E, a byte at a time.
#[inline(never)]
fn strloop(rows: usize, offsets: &Column<u32>, text: &Column<u8>) -> i64 {
    let mut count = 0;
    for i in 0..rows {
        for j in offsets[i] as usize..offsets[i + 1] as usize {
            if text[j] == b'E' {
                count += 1;
                break;
            }
        }
    }
    count
}

fn fold(wide: i128) -> i64 {
    wide as i64 ^ (wide >> 64) as i64
}

/// Sums 128-bit integers.
#[inline(never)]
fn sum128(rows: usize, wide: &Column<i128>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        total += wide[i];
    }
    fold(total)
}

/// Sums 128-bit integers, and fails on overflow.
#[inline(never)]
fn sum128_checked(rows: usize, wide: &Column<i128>) -> i64 {
    let mut total = 0i128;
    for i in 0..rows {
        let Some(new_total) = total.checked_add(wide[i]) else { return -1 };
        total = new_total;
    }
    fold(total)
}

/// Sums the 128-bit products of 64-bit integers.
#[inline(never)]
fn dot128(rows: usize, price: &Column<i64>, discount: &Column<i64>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        total += price[i] as i128 * discount[i] as i128;
    }
    fold(total)
}

/// Sums 64-bit products, and fails on overflow.
#[inline(never)]
fn checked64(rows: usize, price: &Column<i64>, discount: &Column<i64>) -> i64 {
    let mut total = 0i64;
    for i in 0..rows {
        let Some(product) = price[i].checked_mul(discount[i]) else { return -1 };
        let Some(new_total) = total.checked_add(product) else { return -1 };
        total = new_total;
    }
    total
}

/// Divides by constants.
#[inline(never)]
fn rescale(rows: usize, price: &Column<i64>) -> i64 {
    let mut total = 0;
    for i in 0..rows {
        total += price[i] / 100 + price[i] % 7;
    }
    total
}

/// Keeps a sum and a count in memory.
#[inline(never)]
fn in_memory(rows: usize, price: &Column<i64>, out: &mut Column<Totals>) -> i64 {
    let totals = &mut out[0];
    *totals = Totals { sum: 0, count: 0 };
    for i in 0..rows {
        totals.sum += price[i];
        totals.count += 1;
    }
    totals.sum ^ totals.count
}

/// Adds a constant to bytes, with saturation.
#[inline(never)]
fn brighten(rows: usize, pixels: &Column<u8>, out: &mut Column<u8>) -> i64 {
    for i in 0..rows {
        out[i] = (pixels[i] as i32 + 40).min(255) as u8;
    }
    0
}

/// Filters 16-bit samples with three taps, in 32-bit arithmetic.
#[inline(never)]
fn fir3(rows: usize, samples: &Column<i16>, out: &mut Column<i16>) -> i64 {
    for i in 0..rows {
        let weighted = samples[i] as i32 * 5 + samples[i + 1] as i32 * 22 + samples[i + 2] as i32 * 5;
        out[i] = ((weighted + 16) >> 5) as i16;
    }
    0
}

/// Multiplies a matrix by a vector, and accumulates in the result.
#[inline(never)]
fn matrix_vector(
    rows: usize,
    matrix: &Column<i32>,
    vector: &Column<i16>,
    all_settings: &Column<Settings>,
    out: &mut Column<i32>,
) -> i64 {
    let width = all_settings[rows & 1].width;
    for y in 0..rows / width {
        out[y] = 0;
        for x in 0..width {
            out[y] += matrix[y * width + x] * vector[x] as i32;
        }
    }
    0
}

/// Stores the distances between neighbours, with a bounds check on every access.
#[inline(never)]
fn checked_deltas(rows: usize, date: &Column<i32>, all_settings: &Column<Settings>, out: &mut Column<i32>) -> i64 {
    let (date, out) = (date.slice(all_settings[rows & 1].length), out.slice_mut(rows));
    for i in 1..rows {
        if at!(date, i) > at!(date, i - 1) {
            set!(out, i, at!(date, i) - at!(date, i - 1));
        } else {
            set!(out, i, at!(date, i - 1) - at!(date, i));
        }
    }
    0
}

/// Finds what two spans have in common, if anything.
fn intersect(a: &Span, b: &Span) -> Option<Span> {
    let (start, end) = (a.start.max(b.start), a.end.min(b.end));
    if start < end {
        Some(Span { start, end })
    } else {
        None
    }
}

/// Keeps records and an option in stack slots, passes their addresses, and copies them field by field.
#[inline(never)]
fn overlaps(rows: usize, date: &Column<i32>) -> i64 {
    let window = Span { start: 30, end: 2490 };
    let (mut last, mut total) = (window, 0);
    for i in 0..rows {
        let stay = Span { start: date[i], end: date[i] + 14 };
        if let Some(common) = intersect(&stay, &window) {
            last = common;
            total += (last.end - last.start) as i64;
        }
    }
    total + last.start as i64
}

/// Makes a value of an integer, by setting its lowest bit.
fn tag(number: i32) -> i64 {
    (number as i64) << 1 | 1
}

/// Takes the integer out of a value.
fn untag(value: i64) -> i32 {
    (value >> 1) as i32
}

/// Tags every result and tests every operand, as a dynamic language does.
#[inline(never)]
fn tagged_sum(rows: usize, values: &Column<i64>) -> i64 {
    let mut total = tag(0);
    for i in 0..rows {
        if values[i] & 1 == 0 {
            return -1;
        }
        let tripled = tag(untag(values[i]) * 3);
        if total & 1 == 0 || tripled & 1 == 0 {
            return -1;
        }
        total = tag(untag(total) + untag(tripled));
    }
    total
}

/// Loads and tests the same settings for every row.
#[inline(never)]
fn invariants(rows: usize, price: &Column<i64>, all_settings: &Column<Settings>, out: &mut Column<i64>) -> i64 {
    let settings = &all_settings[rows & 1];
    for i in 0..rows {
        let mut amount = price[i] * settings.scale as i64 + (settings.bias * settings.scale) as i64;
        if settings.clamps != 0 {
            amount = amount.min(settings.limit as i64);
        }
        out[i] = amount;
    }
    0
}

/// Interprets about one instruction of a register machine for each row.
#[inline(never)]
fn interpret(rows: usize, code: &Column<Instruction>, registers: &mut Column<i64>) -> i64 {
    for r in 0..3 {
        registers[r] = (rows >> 2) as i64;
    }
    let mut next = 0;
    loop {
        let instruction = &code[next];
        next += 1;
        let (target, source) = (instruction.target as usize, instruction.source as usize);
        let number = instruction.number as usize;
        match instruction.opcode {
            0 => registers[target] += registers[source],
            1 => registers[target] ^= registers[source],
            2 => registers[target] = registers[source] >> number,
            3 => {
                if registers[target] > 0 {
                    registers[target] -= 1;
                    next = number;
                }
            }
            _ => return registers[target],
        }
    }
}

export! {
    sum(PRICE);
    max32(DATE);
    project(COST, TAX, OUT);
    q6_branchy(PRICE, DISCOUNT, DATE, HAS_PRICE, HAS_DISCOUNT);
    q6_select(PRICE, DISCOUNT, DATE, HAS_PRICE, HAS_DISCOUNT);
    case_when(PRICE, DATE);
    selvec(DATE, OUT);
    probe(PRICE, TABLE);
    foldhash(PRICE, OUT);
    streq(OFFSETS, TEXT);
    strloop(OFFSETS, TEXT);
    sum128(WIDE);
    sum128_checked(WIDE);
    dot128(PRICE, DISCOUNT);
    checked64(PRICE, DISCOUNT);
    rescale(PRICE);
    in_memory(PRICE, OUT);
    brighten(PIXELS, OUT);
    fir3(SAMPLES, OUT);
    matrix_vector(DATE, SAMPLES, SETTINGS, OUT);
    checked_deltas(DATE, SETTINGS, OUT);
    overlaps(DATE);
    tagged_sum(TAGGED);
    invariants(PRICE, SETTINGS, OUT);
    interpret(CODE, OUT);
}
