//! Modules that run long: nested blocks and loops that carry values, branches out of half-built expressions, small
//! leaves called in loops, and bulk operations of constant sizes. wasm-smith's mostly leave at their first branch.

use std::fmt::Write;

use fastrand::Rng;

type Type = &'static str;

const TYPES: [Type; 6] = ["i32", "i32", "i32", "i64", "f64", "v128"];
const INT_OPS: [&str; 11] = ["add", "add", "sub", "xor", "xor", "mul", "and", "or", "shl", "shr_u", "rotl"];
const TESTS: [&str; 6] = ["eq", "ne", "lt_s", "gt_u", "le_s", "ge_u"];
/// Whether a function may go round a loop once more.
const SPEND: &str = "local.get $fuel i32.const 1 i32.add local.tee $fuel i32.const 24 i32.lt_u";

/// The module of a seed.
pub fn structured_module(seed: u64) -> Vec<u8> {
    let mut writer = Writer { rng: Rng::with_seed(seed), ..Writer::default() };
    writer.module();
    wat::parse_str(&writer.text).unwrap()
}

#[derive(Clone, Default)]
struct Shape {
    params: Vec<Type>,
    results: Vec<Type>,
}

#[derive(Clone)]
struct Label {
    carries: Vec<Type>,
    is_loop: bool,
}

#[derive(Default)]
struct Writer {
    rng: Rng,
    text: String,
    /// The functions so far, which the next may call.
    functions: Vec<Shape>,
    locals: Vec<Type>,
    labels: Vec<Label>,
}

macro_rules! put {
    ($writer:ident, $($format:tt)*) => {{
        let piece = format!($($format)*);
        writeln!($writer.text, "{piece}").unwrap()
    }};
}

impl Writer {
    fn module(&mut self) {
        let data: String = (0..300).map(|_| format!("\\{:02x}", self.rng.u8(..))).collect();
        put!(self, r#"(module (memory (export "m") 1) (data (i32.const 0) "{data}") (data $spare "{data}")"#);
        put!(self, r#"(table (export "t") 8 funcref)"#);
        for ty in &TYPES[2..] {
            let zero = if *ty == "v128" { "i64x2 0 0" } else { "0" };
            put!(self, r#"(global ${ty} (export "{ty}") (mut {ty}) ({ty}.const {zero}))"#);
        }
        for index in 0..self.rng.usize(1..7) {
            self.function(index);
            put!(self, "(elem (i32.const {index}) func {index})");
        }
        put!(self, ")");
    }

    fn function(&mut self, index: usize) {
        let shape = Shape { params: self.types(12), results: self.types(3) };
        let is_leaf = self.rng.u8(..3) == 0;
        let own: Vec<_> = TYPES.into_iter().chain(self.types(if is_leaf { 0 } else { 30 })).collect();
        let unused = "i64 ".repeat(if self.rng.u8(..12) == 0 { 4000 } else { 0 });
        put!(self, r#"(func (export "f{index}") {} (local {})"#, spell(&shape), own.join(" "));
        put!(self, "(local {unused}) (local $fuel i32)");
        if !is_leaf && self.rng.u8(..40) == 0 {
            self.too_many_phis();
        }
        self.locals = [shape.params.clone(), own].concat();
        self.labels = vec![Label { carries: shape.results.clone(), is_loop: false }];
        if is_leaf {
            self.statements(0);
        } else {
            put!(self, "block");
            self.within(Vec::new(), false, |w| {
                for local in shape.params.len()..w.locals.len() {
                    if w.rng.bool() {
                        put!(w, "i32.const {} {}.load local.set {local}", w.rng.u8(..), w.locals[local]);
                    }
                }
                let depth = w.rng.u32(1..5);
                (0..4).for_each(|_| w.statements(depth));
            });
            for (local, ty) in self.locals.clone().into_iter().enumerate() {
                put!(self, "i32.const {} local.get {local} {ty}.store", 1024 * (index + 1) + 16 * local);
            }
        }
        self.values(&shape.results, 1);
        put!(self, ")");
        self.functions.push(shape);
    }

    /// Declares many locals and changes them all in a deep nest, which makes the translator keep the others in memory.
    fn too_many_phis(&mut self) {
        const COUNT: usize = 800;
        (0..COUNT).for_each(|local| put!(self, "(local $many{local} i32)"));
        put!(self, "{}", "loop ".repeat(COUNT));
        (0..COUNT)
            .for_each(|local| put!(self, "local.get $many{local} global.get $i32 i32.add local.set $many{local}"));
        put!(self, "{}", "local.get $fuel br_if 0 end ".repeat(COUNT));
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn types(&mut self, most: usize) -> Vec<Type> {
        let most = if self.rng.bool() { most } else { most.min(1) };
        (0..self.rng.usize(..=most)).map(|_| self.pick(&TYPES)).collect()
    }

    fn local(&mut self, ty: Type) -> usize {
        let suitable: Vec<_> = (0..self.locals.len()).filter(|&local| self.locals[local] == ty).collect();
        self.pick(&suitable)
    }

    /// Writes the inside of a construct that has just been opened, and its end.
    fn within(&mut self, carries: Vec<Type>, is_loop: bool, body: impl FnOnce(&mut Self)) {
        self.labels.push(Label { carries, is_loop });
        body(self);
        self.labels.pop();
        put!(self, "end");
    }

    fn values(&mut self, types: &[Type], depth: u32) {
        types.iter().for_each(|ty| self.value(ty, depth));
    }

    /// Moves values from the stack to locals.
    fn consume(&mut self, types: &[Type]) {
        types.iter().rev().for_each(|ty| put!(self, "local.set {}", self.local(ty)));
    }

    fn condition(&mut self, depth: u32) {
        let ty = self.pick(&["i32", "i64"]);
        self.values(&[ty, ty], depth);
        put!(self, "{ty}.{}", self.pick(&TESTS));
    }

    fn address(&mut self) {
        self.value("i32", 0);
        let start = if self.rng.u16(..300) == 0 { 65_400 } else { self.rng.u32(..64) };
        put!(self, "i32.const 127 i32.and i32.const {start} i32.add");
    }

    fn value(&mut self, ty: Type, depth: u32) {
        let (is_int, inner) = (ty.starts_with('i'), depth.saturating_sub(1));
        match self.rng.u8(..if depth == 0 { 5 } else { 16 }) {
            0 if ty == "v128" => put!(self, "v128.const i64x2 {} 1", self.rng.i64(..)),
            0 => put!(self, "{ty}.const {}", self.rng.i32(..) >> self.rng.u32(..40).min(29)),
            1 if self.rng.bool() => put!(self, "global.get ${ty}"),
            1..5 => put!(self, "local.get {}", self.local(ty)),
            5 => {
                self.address();
                put!(self, "{ty}.load{} offset={}", if is_int { self.pick(&["", "8_s", "16_u"]) } else { "" }, 4);
            }
            6 => {
                self.value(ty, inner);
                put!(self, "local.tee {}", self.local(ty));
            }
            7 => {
                self.values(&[ty, ty], inner);
                self.condition(0);
                put!(self, "select");
            }
            8 | 9 => self.construct(vec![ty], inner),
            10 => {
                self.value(ty, inner);
                self.statement(inner);
            }
            11 if ty == "i32" => self.condition(inner),
            11 if ty == "i64" => {
                self.value("i32", inner);
                put!(self, "i64.extend_i32_{}", self.pick(&["s", "u"]));
            }
            _ => {
                self.values(&[ty, ty], inner);
                match ty {
                    "v128" => put!(self, "i32x4.sub"),
                    _ => put!(self, "{ty}.{}", self.pick(if is_int { &INT_OPS } else { &INT_OPS[..3] })),
                }
            }
        }
    }

    /// A block, loop or `if` with parameters, which gives these results.
    fn construct(&mut self, results: Vec<Type>, depth: u32) {
        let (params, keyword) = (self.types(3), self.pick(&["block", "loop", "if"]));
        let shape = Shape { params: if self.rng.u8(..4) == 0 { results.clone() } else { params }, results };
        self.values(&shape.params, 0);
        if keyword == "if" {
            self.condition(0);
        }
        put!(self, "{keyword} {}", spell(&shape));
        let is_loop = keyword == "loop";
        let arm = |w: &mut Self| {
            w.consume(&shape.params);
            w.statements(depth);
            if is_loop && w.rng.u8(..4) > 0 {
                w.branch_if(w.labels.len() - 1);
            }
            if w.rng.u8(..5) == 0 {
                w.leave(depth);
            }
            w.values(&shape.results, depth.min(1));
        };
        self.within(if is_loop { &shape.params } else { &shape.results }.clone(), is_loop, |w| {
            arm(w);
            if keyword == "if" && (shape.params != shape.results || w.rng.bool()) {
                put!(w, "else");
                arm(w);
            }
        });
    }

    fn branch_if(&mut self, index: usize) {
        let label = self.labels[index].clone();
        self.values(&label.carries, 0);
        match label.is_loop {
            true if self.rng.bool() => put!(self, "{SPEND}"),
            true => {
                self.condition(0);
                put!(self, "{SPEND} i32.and");
            }
            false => self.condition(0),
        }
        put!(self, "br_if {}", self.labels.len() - 1 - index);
        self.consume(&label.carries);
    }

    /// Leaves by a way that never falls through, so what follows is dead code.
    fn leave(&mut self, depth: u32) {
        let exits: Vec<_> = (0..self.labels.len()).filter(|&index| !self.labels[index].is_loop).collect();
        let (exit, last) = (self.pick(&exits).max(self.pick(&exits)), self.labels.len() - 1);
        let carries = self.labels[exit].carries.clone();
        let tail_callee = self.functions.iter().position(|callee| callee.results == self.labels[0].carries);
        if let Some(callee) = tail_callee.filter(|_| self.rng.u8(..8) == 0) {
            return self.call(callee, "return_call", 0);
        }
        self.values(&carries, depth.min(1));
        if self.rng.bool() {
            return put!(self, "br {}", last - exit);
        }
        let alike: Vec<_> = (0..=last).filter(|&index| self.labels[index].carries == carries).collect();
        let table: String = (0..self.rng.usize(..9)).map(|_| format!("{} ", last - self.pick(&alike))).collect();
        self.value("i32", 0);
        put!(self, "i32.const 7 i32.and i32.const -1 {SPEND} select br_table {table} {}", last - exit);
    }

    fn call(&mut self, callee: usize, keyword: &str, depth: u32) {
        let shape = self.functions[callee].clone();
        self.values(&shape.params, depth);
        match self.rng.u8(..4) {
            0 => put!(self, "i32.const {callee} {keyword}_indirect {}", spell(&shape)),
            _ => put!(self, "{keyword} {callee}"),
        }
    }

    fn statements(&mut self, depth: u32) {
        (0..self.rng.usize(..4)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: u32) {
        let ty = self.pick(&TYPES);
        match self.rng.u8(..20) {
            0..6 if depth > 0 => {
                let results = self.types(3);
                self.construct(results.clone(), depth - 1);
                self.consume(&results);
            }
            6 => {
                let [one, other] = [(); 2].map(|()| self.rng.usize(..self.labels.len()));
                self.branch_if(one.max(other));
            }
            7 | 8 if !self.functions.is_empty() => {
                let callee = self.rng.usize(..self.functions.len());
                self.call(callee, "call", 0);
                self.consume(&self.functions[callee].results.clone());
            }
            9 | 10 => {
                self.address();
                self.value(ty, depth.min(1));
                put!(self, "{ty}.store{}", if ty.starts_with('i') { self.pick(&["", "8", "16"]) } else { "" });
            }
            11 => {
                self.value(ty, depth.min(1));
                put!(self, "global.set ${ty}");
            }
            12 if self.rng.bool() => self.bulk(),
            _ => {
                self.value(ty, depth.min(2));
                self.consume(&[ty]);
            }
        }
    }

    fn bulk(&mut self) {
        if self.rng.u8(..8) == 0 {
            put!(self, "i32.const {} memory.grow memory.size i32.add", self.rng.u8(..2));
            return self.consume(&["i32"]);
        }
        self.address();
        self.address();
        if self.rng.u8(..3) == 0 {
            self.address();
        } else {
            put!(self, "i32.const {}", self.rng.u8(..100) >> self.rng.u8(..3));
        }
        put!(self, "memory.{}", self.pick(&["copy", "copy", "fill", "fill", "init $spare"]));
    }
}

fn spell(shape: &Shape) -> String {
    format!("(param {}) (result {})", shape.params.join(" "), shape.results.join(" "))
}
