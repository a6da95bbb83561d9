//! Reads a module: every header first, so that a function may call a later one, and then the bodies.

use std::str::FromStr;

use super::body::Body;
use super::lexer::{Cursor, Kind, Lines, Name, Parsed};
use super::{ParseError, VERSION};
use crate::{Builder, Convention, FuncId, Module, Signature};

const MAX_BYTES: usize = 1 << 30;

impl FromStr for Module {
    type Err = ParseError;

    /// Parses the text form. Bodies go through a [`Builder`], so they come back simplified.
    fn from_str(text: &str) -> Parsed<Module> {
        let mut cursor = Cursor::new(text);
        if text.len() > MAX_BYTES {
            return cursor.error(cursor.next, format!("the text exceeds {MAX_BYTES} bytes"));
        }
        version(&mut cursor)?;
        let (mut module, mut bodies, mut objects) = (Module::new(), Vec::new(), Vec::new());
        let mut zeros = 0;
        while cursor.next.kind != Kind::End {
            let is_import = cursor.eat("import");
            let mut ahead = cursor;
            if ahead.eat("data") && !(is_import && ahead.next.text == "(") {
                cursor = ahead;
                let name = cursor.name("the data object's name")?;
                if module.find_data(&name.text).is_some() {
                    return cursor.error(name.token, format!("there is already a data object {}", name.token));
                }
                let id = module.declare_data(name.text);
                if !is_import {
                    objects.push((id, name.token, cursor));
                    cursor.skip_data(&mut zeros)?;
                }
                cursor.end_line()?;
                continue;
            }
            if !is_import && !cursor.eat("function") {
                return cursor.expected("`function`, `data` or `import`");
            }
            let name = cursor.name("the function's name")?;
            if module.find(&name.text).is_some() {
                return cursor.error(name.token, format!("there is already a function {}", name.token));
            }
            let (signature, params) = header(&mut cursor, is_import)?;
            let id = module.declare(name.text, signature);
            if !is_import {
                bodies.push((id, name.token, params, skip_body(&mut cursor)?));
            }
            cursor.end_line()?;
        }

        for (id, name, mut start) in objects {
            let contents = start.data(&module)?;
            module.define_data(id, contents).or_else(|error| cursor.error(name, error.to_string()))?;
        }
        let (mut builder, mut lines) = (Builder::default(), Lines::default());
        for (id, name, params, start) in bodies {
            let function = Body::parse(start, &module, module[id].signature(), params, &mut builder, &mut lines)?;
            module.define(id, function).or_else(|error| cursor.error(name, error.to_string()))?;
        }
        Ok(module)
    }
}

fn version(cursor: &mut Cursor) -> Parsed<()> {
    if !cursor.eat("sir") {
        return cursor.expected(format_args!("`sir {VERSION}`, which starts the text form"));
    }
    let token = cursor.next;
    if cursor.count(u32::MAX.into())? != u64::from(VERSION) {
        return cursor.error(token, format!("this is version {token} of the text form; only {VERSION} is supported"));
    }
    cursor.end_line()
}

/// Reads a signature, and the names of its parameters unless it is an import's.
fn header<'a>(cursor: &mut Cursor<'a>, is_import: bool) -> Parsed<(Signature, Vec<Name<'a>>)> {
    cursor.expect("(")?;
    let (names, params) = if is_import {
        (Vec::new(), cursor.list(Cursor::ty)?)
    } else {
        cursor.list(Cursor::typed_name)?.into_iter().unzip()
    };
    let results = match cursor.eat("->") {
        false => Vec::new(),
        true if cursor.eat("(") => cursor.list(Cursor::ty)?,
        true => vec![cursor.ty()?],
    };
    Ok((Signature { params, results, convention: cursor.convention() }, names))
}

/// Moves past a body's braces, and gives a cursor at its first line.
fn skip_body<'a>(cursor: &mut Cursor<'a>) -> Parsed<Cursor<'a>> {
    cursor.skip_blank_lines();
    let brace = cursor.next;
    cursor.expect("{")?;
    cursor.end_line()?;
    let start = *cursor;
    while !cursor.eat("}") {
        if cursor.next.kind == Kind::End || cursor.skip_line().text == "{" {
            return cursor.error(brace, "this `{` has no `}` on a line of its own");
        }
    }
    Ok(start)
}

impl Cursor<'_> {
    pub(super) fn function_name(&mut self, module: &Module) -> Parsed<FuncId> {
        let name = self.name("a function")?;
        let missing = || self.error(name.token, format!("there is no function or import {}", name.token));
        module.find(&name.text).map_or_else(missing, Ok)
    }

    pub(super) fn convention(&mut self) -> Convention {
        let named = |text: &str| Convention::ALL.into_iter().find(|row| row.suffix().strip_prefix(' ') == Some(text));
        self.take(named).unwrap_or_default()
    }
}
