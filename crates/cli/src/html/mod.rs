//! `--emit html`: one page that follows a function through the compiler.
//!
//! Whatever stands for a value or block carries its keys in `data-keys`, and a click lights up all that share its first.

mod graph;
mod listing;
mod machine_code;
mod recording;

use std::fmt::{self, Display};

use anyhow::{Context, Result};
use html_escape::encode_text;
use sheerleg::{Compiler, FuncId, Module};

use self::listing::Stage;
use self::recording::Recording;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// The page for a function that has a body. `assembly` is the listing of the code that `compiler` makes of it,
/// which `inlines` the module's other functions unless a front end has done so already.
pub fn page(module: &Module, id: FuncId, compiler: &mut Compiler, inlines: bool, assembly: &str) -> Result<String> {
    let (input, name) = (module[id].body().context("an import has no code")?, module[id].name());
    let mut recording = Recording::default();
    let code = if inlines {
        compiler.compile_member(module, id, &mut recording)
    } else {
        compiler.compile(input, &mut recording)
    };
    let size = code?.bytes.len();

    let mut last = Stage::first(module, input);
    let mut columns = vec![column("Input", last.in_block_order()).to_string()];
    for copy in &recording.copies {
        last = last.next(&copy.function, &copy.values);
        columns.push(column(&format!("After “{}”", copy.pass), last.in_block_order()).to_string());
    }
    let last = &last;
    columns.push(column("After “code motion”", last.in_order(&recording.schedule)).to_string());
    columns.push(column("Control flow", graph::draw(last)).to_string());
    columns.push(
        column(&format!("Machine code, {size} bytes"), machine_code::list(last, assembly, &recording)).to_string(),
    );

    let (name, columns) = (name.escape_debug().to_string(), columns.concat());
    let (name, signature) = (encode_text(&name), input.signature().to_string());
    let signature = encode_text(&signature);
    Ok(format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{name}</title>\n<style>\n{STYLE}</style>\n\
         <header><h1>{name}</h1> <code>{signature}</code>\n\
         <p>Click a value, operation or block to find it everywhere. Escape clears.</p></header>\n\
         <main>\n{columns}</main>\n<script>\n{SCRIPT}</script>\n</html>\n"
    ))
}

fn column(title: &str, body: impl Display) -> impl Display {
    fmt::from_fn(move |f| writeln!(f, "<section><h2>{title}</h2>\n<div class=\"pane\">{body}</div></section>"))
}
