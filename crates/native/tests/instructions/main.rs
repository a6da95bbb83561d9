//! Which instructions are selected, for each target and from any host.

mod aarch64;
mod both;
mod x64;

use sheerleg_ir::Module;

/// A module whose function has this body. Its lines end at semicolons. It gives an `i32`, unless other types and `=>`
/// come first.
fn module_with(body: &str) -> Module {
    let params = "a: i32, b: i32, x: i64, y: i64, p: f64, p2: f64, x2: i64, y2: i64";
    let results = body.split_once(" => ").map_or("i32", |(results, _)| results);
    let lines = body.rsplit(" => ").next().unwrap().replace(';', "\n");
    let text = format!("sir 1\nimport g() fast\nfunction f({params}) -> ({results}) fast {{\n{lines}\n}}");
    text.parse().unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// Mnemonics in one line, less a final `ret`.
fn join(mnemonics: impl Iterator<Item = String>) -> String {
    mnemonics.collect::<Vec<_>>().join(" ").trim_end_matches(" ret").to_owned()
}
