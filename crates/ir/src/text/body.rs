//! Reads one function's body into a builder: its blocks, names and operands.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use super::lexer::{Cursor, Kind, Lines, Name, Parsed};
use crate::slots::SlotsInOrder;
use crate::{
    BuildError, BuildErrorKind, Builder, Function, Label, Module, Op, Order, Signature, Type, Value, Variable,
};

/// The names of one kind of thing in a function.
pub(super) struct Scope<'a, T> {
    kind: &'static str,
    named: HashMap<Cow<'a, str>, T>,
}

impl<'a, T: Clone> Scope<'a, T> {
    fn new(kind: &'static str) -> Self {
        Scope { kind, named: HashMap::new() }
    }

    fn define(&mut self, cursor: &Cursor, name: Name<'a>, item: T) -> Parsed<()> {
        match self.named.insert(name.text, item) {
            None => Ok(()),
            Some(_) => cursor.error(name.token, format!("there is already a {} {}", self.kind, name.token)),
        }
    }

    /// Reads a name and gives what it stands for.
    pub fn read(&self, cursor: &mut Cursor<'a>) -> Parsed<T> {
        let name = cursor.name(format_args!("a {}", self.kind))?;
        match self.named.get(&name.text) {
            Some(item) => Ok(item.clone()),
            None if self.kind == "block" => cursor.error(name.token, format!("there is no block {}", name.token)),
            None => cursor.error(name.token, format!("no {} {} is defined above", self.kind, name.token)),
        }
    }
}

/// A name on the left of `=`, with its type if that is stated.
pub(super) type Output<'a> = (Name<'a>, Option<Type>);

struct BlockHeader<'a> {
    name: Name<'a>,
    params: Vec<(Name<'a>, Type)>,
    cold: bool,
}

pub(super) struct Body<'a, 'b> {
    pub cursor: Cursor<'a>,
    pub module: &'b Module,
    pub signature: &'b Signature,
    pub builder: &'b mut Builder,
    pub variables: Scope<'a, (Variable, Type)>,
    pub blocks: Scope<'a, (Label, Rc<[Type]>)>,
    values: Scope<'a, Value>,
    lines: &'b mut Lines,
    pub slots: SlotsInOrder,
}

impl<'a, 'b> Body<'a, 'b> {
    pub fn parse(
        cursor: Cursor<'a>,
        module: &'b Module,
        signature: &'b Signature,
        params: Vec<Name<'a>>,
        builder: &'b mut Builder,
        lines: &'b mut Lines,
    ) -> Parsed<Function> {
        builder.start(signature, Order::Any);
        let (variables, blocks, values) = (Scope::new("variable"), Scope::new("block"), Scope::new("value"));
        let mut body = Body {
            cursor,
            module,
            signature,
            builder,
            variables,
            blocks,
            values,
            lines,
            slots: SlotsInOrder::default(),
        };
        body.check_builder()?;
        for (index, name) in params.into_iter().enumerate() {
            body.values.define(&cursor, name, body.builder.param(index))?;
        }
        body.declare_blocks()?;
        while !matches!(body.cursor.next.text, "}" | "") {
            body.line()?;
        }
        body.note_position();
        body.builder.finish().or_else(|error| body.misuse(&error))
    }

    fn declare_blocks(&mut self) -> Parsed<()> {
        let mut cursor = self.cursor;
        while !matches!(cursor.next.text, "}" | "") {
            let Some(header) = block_header(&mut cursor)? else {
                cursor.skip_line();
                continue;
            };
            let types: Rc<[_]> = header.params.iter().map(|&(_, ty)| ty).collect();
            let label = self.builder.label_with(&types);
            if header.cold {
                self.builder.mark_cold(label);
            }
            self.blocks.define(&cursor, header.name, (label, types))?;
        }
        Ok(())
    }

    fn line(&mut self) -> Parsed<()> {
        self.note_position();
        let mut start = self.cursor;
        if let Some(header) = block_header(&mut self.cursor)? {
            let received = self.builder.bind(self.blocks.read(&mut start)?.0);
            for ((name, _), &value) in header.params.into_iter().zip(received) {
                self.values.define(&self.cursor, name, value)?;
            }
            return self.check_builder();
        }
        let outputs = self.outputs()?;
        if outputs.is_empty() && self.cursor.eat("variable") {
            self.declare_variable()?;
        } else {
            self.assign(outputs)?;
        }
        self.check_builder()?;
        self.cursor.end_line()
    }

    fn declare_variable(&mut self) -> Parsed<()> {
        let (name, ty) = self.cursor.typed_name()?;
        let variable = self.builder.variable(ty);
        if self.cursor.eat("=") {
            let value = self.operand(Some(ty))?;
            self.builder.set(variable, value);
        }
        self.variables.define(&self.cursor, name, (variable, ty))
    }

    /// Reads the names before an `=`, if the line has any.
    fn outputs(&mut self) -> Parsed<Vec<Output<'a>>> {
        let (mut outputs, mut ahead) = (Vec::new(), self.cursor);
        ahead.advance();
        if matches!(ahead.next.text, "=" | ":" | ",") {
            while outputs.is_empty() || self.cursor.eat(",") {
                let name = self.cursor.name("a name for the result")?;
                outputs.push((name, self.cursor.eat(":").then(|| self.cursor.ty()).transpose()?));
            }
            self.cursor.expect("=")?;
        }
        Ok(outputs)
    }

    /// Reads an instruction and names its results. They may all go unnamed.
    fn assign(&mut self, outputs: Vec<Output<'a>>) -> Parsed<()> {
        self.note_position();
        let operation = self.cursor.next;
        let results = self.instruction(&outputs)?;
        self.check_builder()?;
        if !outputs.is_empty() && outputs.len() != results.len() {
            let message = format!("the number of results here is {}, not {}", results.len(), outputs.len());
            return self.cursor.error(operation, message);
        }
        for ((name, stated), value) in outputs.into_iter().zip(results) {
            if let (Some(stated), Some(found)) = (stated, self.builder.type_of(value))
                && stated != found
            {
                return self.cursor.error(name.token, format!("{} is {found}, not {stated}", name.token));
            }
            self.values.define(&self.cursor, name, value)?;
        }
        Ok(())
    }

    /// Reads a value's name or a number. A number that states no type takes `context`.
    pub fn operand(&mut self, context: Option<Type>) -> Parsed<Value> {
        let token = self.cursor.next;
        let stated = self.cursor.stated_type().or(self.cursor.at_vector().then_some(Type::V128));
        if stated.is_none() && token.kind != Kind::Number {
            if self.variables.named.contains_key(token.text) && !self.values.named.contains_key(token.text) {
                return self.cursor.error(token, format!("{token} is a variable; read it with `get` first"));
            }
            return self.values.read(&mut self.cursor);
        }
        let is_float_word = matches!(token.text, "nan" | "inf");
        if is_float_word && !context.is_some_and(Type::is_float) && self.values.named.contains_key(token.text) {
            return self.cursor.unquoted("a value");
        }
        let Some(ty) = stated.or(context) else {
            return self.cursor.error(token, format!("this number needs a type before it, as in `i64 {}`", token.text));
        };
        Ok(self.builder.constant(self.cursor.literal(ty)?))
    }

    /// Reads two operands of one type, which either may show.
    pub fn pair(&mut self, context: Option<Type>) -> Parsed<(Value, Value)> {
        let mut ahead = self.cursor;
        while !ahead.at_line_end() && ahead.advance().text != "," {}
        let second = match ahead.stated_type() {
            None if matches!(ahead.next.kind, Kind::Word | Kind::Quoted) => {
                self.values.named.get(&ahead.name("a value")?.text).and_then(|&value| self.builder.type_of(value))
            }
            stated => stated,
        };
        let x = self.operand(second.or(context))?;
        self.cursor.expect(",")?;
        Ok((x, self.operand(self.builder.type_of(x))?))
    }

    /// Reads operands up to a closing parenthesis.
    pub fn arguments(&mut self, types: &[Type]) -> Parsed<Vec<Value>> {
        let mut args = Vec::new();
        while self.cursor.has_item(args.is_empty(), ")")? {
            // The builder refuses a surplus argument, whatever its type.
            let surplus = (!types.is_empty()).then_some(Type::I64);
            args.push(self.operand(types.get(args.len()).copied().or(surplus))?);
        }
        Ok(args)
    }

    /// An error needs the offset. The code keeps the line.
    fn note_position(&mut self) {
        self.builder.place.position = Some(self.cursor.next.offset as u32);
        self.builder.keep_position(self.lines.at(&self.cursor));
    }

    fn check_builder(&mut self) -> Parsed<()> {
        self.builder.has_room(0);
        self.builder.error().map_or(Ok(()), |error| self.misuse(error))
    }

    fn misuse<T>(&self, error: &BuildError) -> Parsed<T> {
        let mut place = error.position().map_or(self.cursor, |offset| self.cursor.moved_to(offset as usize));
        let token = place.advance();
        if error.kind() == BuildErrorKind::Undefined && token.text == Op::GetVariable.name() {
            return place.error(place.next, format!("variable {} may be read before it is set", place.next));
        }
        place.error(token, error.message())
    }
}

/// Reads the line that starts a block, if the cursor is at one.
fn block_header<'a>(cursor: &mut Cursor<'a>) -> Parsed<Option<BlockHeader<'a>>> {
    let mut ahead = *cursor;
    ahead.advance();
    let is_header = if ahead.eat("(") {
        // A line of a switch's list may start like this too, but has no colon.
        ahead.skip_blank_lines();
        ahead.advance();
        matches!(ahead.next.text, ":" | "cold")
    } else {
        ahead.eat("cold");
        ahead.eat(":") && ahead.at_line_end()
    };
    if !is_header {
        return Ok(None);
    }
    let name = cursor.name("a block's name")?;
    let params = if cursor.eat("(") { cursor.list(Cursor::typed_name)? } else { Vec::new() };
    let cold = cursor.eat("cold");
    cursor.expect(":")?;
    cursor.end_line()?;
    Ok(Some(BlockHeader { name, params, cold }))
}
