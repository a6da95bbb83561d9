//! Generated C prototypes, called in both directions.
//!
//! Prototype `n` has the variables `in_n_k` and `out_n_k` for each parameter `k`, and for the result as `k` = `r`.
//! A caller passes the `in`s. The callee puts its parameters in the `out`s and returns `in_n_r`, which the caller
//! puts in `out_n_r`. An `out` for a small integer is a whole `int`, which shows how it was extended.

use fastrand::Rng;
use sheerleg::{
    Access, Builder, CFunction, CType, Data, FuncId, Interpreter, Module, Narrow, Signature, Target, Type, Value,
};

const NUMBERS: [CType; 8] =
    [CType::I8, CType::U8, CType::I16, CType::U16, CType::I32, CType::I64, CType::F32, CType::F64];

#[derive(Debug)]
struct Prototype {
    id: u64,
    params: Vec<CType>,
    /// How many are named, if it is variadic.
    named: Option<usize>,
    result: Option<CType>,
}

fn random_member(rng: &mut Rng, palette: &[CType], depth: u32) -> CType {
    match rng.u8(..8) {
        0 if depth > 0 => random_aggregate(rng, palette, depth - 1),
        1 => CType::Array(Box::new(random_member(rng, palette, depth.saturating_sub(1))), rng.u32(1..6)),
        _ => rng.choice(palette).unwrap().clone(),
    }
}

fn random_aggregate(rng: &mut Rng, palette: &[CType], depth: u32) -> CType {
    let members = (0..rng.usize(1..5)).map(|_| random_member(rng, palette, depth)).collect();
    if rng.u8(..6) == 0 { CType::Union(members) } else { CType::Struct(members) }
}

fn random_type(rng: &mut Rng) -> CType {
    let palette = &NUMBERS[rng.choice([0..8, 0..8, 0..2, 0..5, 6..7, 7..8, 6..8, 4..7]).unwrap()];
    if rng.bool() { rng.choice(palette).unwrap().clone() } else { random_aggregate(rng, palette, 2) }
}

fn narrow(ty: &CType) -> Option<Narrow> {
    let position = NUMBERS[..4].iter().position(|small| small == ty)?;
    Some([Narrow::S8, Narrow::U8, Narrow::S16, Narrow::U16][position])
}

fn widened(ty: &CType) -> &CType {
    static INT: CType = CType::I32;
    if narrow(ty).is_some() { &INT } else { ty }
}

impl Prototype {
    fn random(id: u64) -> Self {
        let rng = &mut Rng::with_seed(id);
        let mut params: Vec<_> = (0..rng.usize(..16)).map(|_| random_type(rng)).collect();
        let named = (rng.u8(..3) == 0).then(|| rng.usize(..=params.len()));
        // `va_start` needs a parameter that is never promoted.
        named.inspect(|&last| params.insert(last, CType::I32));
        Prototype { id, params, named: named.map(|last| last + 1), result: (rng.u8(..8) > 0).then(|| random_type(rng)) }
    }

    fn lowered(&self, target: Target) -> CFunction {
        match self.named.map(|count| self.params.split_at(count)) {
            Some((named, rest)) => CFunction::variadic(target, named, rest, self.result.as_ref()),
            None => CFunction::new(target, &self.params, self.result.as_ref()),
        }
        .unwrap()
    }

    /// The end of each variable's name, and its type. The result's is last.
    fn variables(&self) -> Vec<(String, &CType)> {
        let params = self.params.iter().enumerate().map(|(index, ty)| (format!("{}_{index}", self.id), ty));
        params.chain(self.result.iter().map(|ty| (format!("{}_r", self.id), ty))).collect()
    }

    /// Adds the callee `ir_n`, and `call_n`, which calls that or else the import `c_n`.
    fn build(&self, module: &mut Module, target: Target, calls_c: bool) -> FuncId {
        let (c, variables) = (self.lowered(target), self.variables());
        let (params, result) = variables.split_at(self.params.len());
        for (name, _) in &variables {
            module.declare_data(format!("in_{name}"));
            module.declare_data(format!("out_{name}"));
        }

        let own = module.declare(format!("ir_{}", self.id), c.signature().clone());
        let b = &mut Builder::new(c.signature());
        for (variable, value) in params.iter().zip(c.params(b)) {
            put_out(b, module, variable, value);
            // An aggregate is the callee's own copy.
            if variable.1.is_aggregate() {
                b.store(value, 0x40, Access::default().narrow(Narrow::U8));
            }
        }
        let value = result.first().map(|variable| take_in(b, module, variable));
        c.ret(b, value).unwrap();
        module.define(own, b.finish().unwrap()).unwrap();

        let callee = if calls_c { module.declare(format!("c_{}", self.id), c.signature().clone()) } else { own };
        let caller = module.declare(format!("call_{}", self.id), Signature::default());
        let b = &mut Builder::new(&Signature::default());
        let args: Vec<_> = params.iter().map(|variable| take_in(b, module, variable)).collect();
        let address = b.function_address(callee);
        let value =
            if self.id.is_multiple_of(2) { c.call(b, callee, &args) } else { c.call_indirect(b, address, &args) };
        result.iter().zip(value.unwrap()).for_each(|(variable, value)| put_out(b, module, variable, value));
        b.ret(&[]);
        module.define(caller, b.finish().unwrap()).unwrap();
        caller
    }
}

fn take_in(b: &mut Builder, module: &Module, (name, ty): &(String, &CType)) -> Value {
    let address = b.data_address(module.find_data(&format!("in_{name}")).unwrap());
    match narrow(ty) {
        _ if ty.is_aggregate() => address,
        None => b.load(ty.value_type(), address, 0),
        Some(narrow) => {
            let number = b.load(Type::I32, address, Access::default().narrow(narrow));
            b.xor(number, 0x5a5a_5a5au32 << narrow.bits())
        }
    }
}

fn put_out(b: &mut Builder, module: &Module, (name, ty): &(String, &CType), value: Value) {
    let address = b.data_address(module.find_data(&format!("out_{name}")).unwrap());
    if !ty.is_aggregate() {
        return b.store(address, value, 0);
    }
    for offset in 0..ty.size() as u32 {
        let access = Access::at(offset).narrow(Narrow::U8);
        let byte = b.load(Type::I32, value, access);
        b.store(address, byte, access);
    }
}

/// The interpreter refuses any access past the end of a data object.
#[test]
fn aggregates_are_never_read_past_their_end() {
    for (id, target) in (0..60).zip(Target::ALL.into_iter().cycle()) {
        let (prototype, mut module) = (Prototype::random(id), Module::new());
        let caller = prototype.build(&mut module, target, false);
        for (name, ty) in prototype.variables() {
            let [input, output] = ["in", "out"].map(|side| module.find_data(&format!("{side}_{name}")).unwrap());
            module.define_data(input, Data::new(vec![1; ty.size() as usize])).unwrap();
            module.define_data(output, Data::new(vec![0; widened(ty).size() as usize]).writable()).unwrap();
        }
        assert_eq!(Interpreter::new(&module).call(caller, &[]), Ok(Vec::new()), "{prototype:?}");
    }
}

#[cfg(feature = "object")]
mod with_gcc {
    use std::fmt::Write;

    use super::*;
    use crate::toolchain::Workshop;

    const PRELUDE: &str = r#"
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
/* No float is a NaN, which a promotion would change. */
#define FILL(x) for (size_t i = 0; i < sizeof x; i++) ((unsigned char *)&x)[i] = rand() & 0xbf
#define CHECK(holds) if (!(holds)) printf("%s: %s\n", direction, #holds)
#define SAME(a, b) CHECK(!memcmp(&a, &b, sizeof a))
"#;

    fn declaration(ty: &CType, name: &str) -> String {
        let names = ["int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "int64_t", "float", "double"];
        match ty {
            CType::Array(element, count) => declaration(element, &format!("{name}[{count}]")),
            CType::Struct(members) | CType::Union(members) => {
                let members =
                    members.iter().enumerate().map(|(index, ty)| declaration(ty, &format!("m{index}")) + "; ");
                let keyword = if matches!(ty, CType::Union(_)) { "union" } else { "struct" };
                format!("{keyword} {{ {}}} {name}", members.collect::<String>())
            }
            _ => format!("{} {name}", names[NUMBERS.iter().position(|number| number == ty).unwrap()]),
        }
    }

    /// The paths to the parts of a value that have no padding.
    fn leaves(ty: &CType, path: String) -> Vec<String> {
        match ty {
            CType::Array(element, count) if element.is_aggregate() => {
                (0..*count).flat_map(|index| leaves(element, format!("{path}[{index}]"))).collect()
            }
            CType::Struct(members) | CType::Union(members) => {
                members.iter().enumerate().flat_map(|(index, ty)| leaves(ty, format!("{path}.m{index}"))).collect()
            }
            _ => vec![path],
        }
    }

    /// The variables, the callee `c_n`, and `test_n`, which calls both ways and prints what went wrong.
    fn in_c(prototype: &Prototype) -> Result<String, std::fmt::Error> {
        let (id, variables, mut text) = (prototype.id, prototype.variables(), String::new());
        let (mut fill, mut check, mut body) = (String::new(), String::new(), String::new());
        for (name, ty) in &variables {
            let wide = if widened(ty) == *ty { format!("t_{name}") } else { "int".into() };
            writeln!(
                text,
                "typedef {}; t_{name} in_{name}; {wide} out_{name};",
                declaration(ty, &format!("t_{name}"))
            )?;
            writeln!(
                text,
                "_Static_assert(sizeof in_{name} == {} && _Alignof(t_{name}) == {});",
                ty.size(),
                ty.align()
            )?;
            write!(fill, "FILL(in_{name}); FILL(out_{name}); ")?;
            for leaf in leaves(ty, name.clone()) {
                match ty.is_aggregate() {
                    true => writeln!(check, "SAME(in_{leaf}, out_{leaf});")?,
                    false => writeln!(check, "CHECK(in_{leaf} == out_{leaf});")?,
                }
            }
        }
        let params = &variables[..prototype.params.len()];
        let (named, rest) = params.split_at(prototype.named.unwrap_or(params.len()));
        let mut list: Vec<_> = named.iter().map(|(name, _)| format!("t_{name} p_{name}")).collect();
        named.iter().try_for_each(|(name, _)| write!(body, "out_{name} = p_{name}; "))?;
        if prototype.named.is_some() {
            list.push("...".into());
            write!(body, "va_list rest; va_start(rest, p_{}); ", named[named.len() - 1].0)?;
        }
        for (name, ty) in rest {
            let promoted = if **ty == CType::F32 { "double".into() } else { format!("typeof(out_{name})") };
            write!(body, "out_{name} = va_arg(rest, {promoted}); ")?;
        }
        let (returned, keep, last) = match prototype.result {
            Some(_) => (format!("t_{id}_r"), format!("out_{id}_r = "), format!("return in_{id}_r;")),
            None => ("void".into(), String::new(), String::new()),
        };
        let list = if list.is_empty() { "void".into() } else { list.join(", ") };
        let args = params.iter().map(|(name, _)| format!("in_{name}")).collect::<Vec<_>>().join(", ");
        writeln!(
            text,
            "{returned} c_{id}({list}) {{ {body}{last} }}\n{returned} ir_{id}({list}); void call_{id}(void);"
        )?;
        writeln!(text, "__attribute__((optimize(0))) static void test_{id}(int to_c) {{")?;
        writeln!(text, "const char *direction = to_c ? \"to C\" : \"from C\"; {fill}")?;
        writeln!(text, "if (to_c) call_{id}(); else {keep}ir_{id}({args});\n{check}}}")?;
        Ok(text)
    }

    #[test]
    #[ignore = "needs gcc for both processors, and qemu"]
    fn calls_agree_with_gcc_in_both_directions() {
        let prototypes: Vec<_> = sheerleg_testing::seeds(120).map(Prototype::random).collect();
        let mut main: String =
            [PRELUDE.into()].into_iter().chain(prototypes.iter().map(|p| in_c(p).unwrap())).collect();
        main += "int main(void) { int count = 0;\n";
        main.extend(prototypes.iter().map(|Prototype { id, .. }| format!("test_{id}(0); test_{id}(1); count++;\n")));
        main += "printf(\"%d\\n\", count); }\n";
        for target in Target::ALL {
            let mut module = Module::new();
            prototypes.iter().for_each(|prototype| _ = prototype.build(&mut module, target, true));
            let workshop = Workshop::new(target, &module, &main);
            workshop.cc("-Og main.c module.o");
            assert_eq!(workshop.run(), format!("{}\n", prototypes.len()), "{target:?}");
        }
    }
}
