//! Recursive descent. It knows enough of the rest of Lua to name what it refuses.

use super::lexer::{Class, END, Token};
use super::tree::{Block, Expr, Expression, Located, Operator, Statement};
use crate::error::Error;
use crate::operations::{self, Arithmetic, Comparison};
use crate::value::Value;

/// Bounds the tree's height, and so all recursion over it. Each operator of a chain such as `a + b + c` counts.
const MAX_DEPTH: u32 = 1000;
const UNARY_PRECEDENCE: u8 = 6;

type Parsed<T> = Result<T, Error>;

pub fn parse(tokens: Vec<Token<'_>>) -> Parsed<Block<'_>> {
    let mut parser = Parser { tokens, next: 0, depth: 0 };
    let block = parser.block()?;
    parser.expect(END)?;
    Ok(block)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn block(&mut self) -> Parsed<Block<'a>> {
        self.descend()?;
        let mut block = Block::new();
        while !self.ends_block() {
            if self.eat(";") {
                continue;
            }
            let first = self.peek();
            block.push(self.statement(first)?);
            if first.text == "return" {
                self.eat(";");
                break;
            }
        }
        self.depth -= 1;
        Ok(block)
    }

    fn ends_block(&self) -> bool {
        matches!(self.peek().text, "end" | "else" | "elseif" | END)
    }

    fn body(&mut self, opener: Token) -> Parsed<Block<'a>> {
        let block = self.block()?;
        self.close("end", opener)?;
        Ok(block)
    }

    fn statement(&mut self, first: Token) -> Parsed<Located<Statement<'a>>> {
        let node = if self.eat("local") {
            self.refuse("function", "local function")?;
            let names = self.list(Self::name)?;
            self.refuse("<", "attribute of a local (<const> or <close>)")?;
            Statement::Local(names, if self.eat("=") { self.expressions()? } else { Vec::new() })
        } else if self.eat("if") {
            let mut arms = Vec::new();
            while arms.is_empty() || self.eat("elseif") {
                let mut condition = self.expression()?;
                self.expect("then")?;
                self.settle(Some(&mut condition));
                arms.push((condition, self.block()?));
            }
            let otherwise = if self.eat("else") { self.block()? } else { Block::new() };
            self.close("end", first)?;
            Statement::If(arms, otherwise)
        } else if self.eat("while") {
            let condition = self.expression()?;
            self.expect("do")?;
            Statement::While(condition, self.body(first)?)
        } else if self.eat("for") {
            return self.numeric_for(first);
        } else if self.eat("function") {
            let name = self.name()?;
            self.refuse(".", "function in a table field")?;
            self.expect("(")?;
            let params = if self.peek().text == ")" { Vec::new() } else { self.list(Self::name)? };
            self.expect(")")?;
            Statement::Function { name, params, body: self.body(first)? }
        } else if self.eat("do") {
            Statement::Do(self.body(first)?)
        } else if self.eat("break") {
            Statement::Break
        } else if self.eat("return") {
            let is_empty = self.ends_block() || self.peek().text == ";";
            Statement::Return(if is_empty { Vec::new() } else { self.expressions()? })
        } else {
            return self.call_or_assignment();
        };
        Ok(Located { line: first.line, node })
    }

    fn numeric_for(&mut self, first: Token) -> Parsed<Located<Statement<'a>>> {
        let name = self.name()?;
        self.refuse(",", "generic for")?;
        self.refuse("in", "generic for")?;
        self.expect("=")?;
        let mut range = vec![self.expression()?];
        self.expect(",")?;
        range.push(self.expression()?);
        if self.eat(",") {
            range.push(self.expression()?);
        }
        self.expect("do")?;
        Ok(Located { line: self.last_line(), node: Statement::For { name, range, body: self.body(first)? } })
    }

    fn call_or_assignment(&mut self) -> Parsed<Located<Statement<'a>>> {
        let mut targets = self.list(Self::suffixed)?;
        let node = if matches!(targets[..], [Located { node: Expression::Call(..), .. }]) && self.peek().text != "=" {
            Statement::Call(targets.remove(0))
        } else {
            self.expect("=")?;
            Statement::Assign(targets, self.expressions()?)
        };
        Ok(self.here(node))
    }

    fn expression(&mut self) -> Parsed<Expr<'a>> {
        self.operators_above(0)
    }

    fn operators_above(&mut self, floor: u8) -> Parsed<Expr<'a>> {
        let depth = self.depth;
        self.descend()?;
        let mut left = self.operand()?;
        while let Some((operator, precedence)) = binary(self.peek().text).filter(|found| found.1 > floor) {
            self.descend()?;
            let line = self.advance().line;
            self.settle(Some(&mut left));
            let right = self.operators_above(precedence)?;
            let line = if matches!(operator, Operator::Arithmetic(_)) { line } else { self.last_line() };
            left = Located { line, node: Expression::binary(operator, left, right) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expr<'a>> {
        let Token { class, text, line } = self.peek();
        let constant = match (class, text) {
            (Class::Number(value), _) => value,
            (_, "nil") => Value::NIL,
            (_, "true" | "false") => Value::bool(text == "true"),
            (_, "{") => return self.table(),
            (_, "-" | "not" | "#") => {
                self.advance();
                let operand = Box::new(self.operators_above(UNARY_PRECEDENCE)?);
                let node = match (text, &operand.node) {
                    ("-", &Expression::Constant(value)) => {
                        operations::negate(value).map_or(Expression::Negate(operand), Expression::Constant)
                    }
                    ("-", _) => Expression::Negate(operand),
                    ("not", _) => Expression::Not(operand),
                    _ => Expression::Length(operand),
                };
                return Ok(Located { line, node });
            }
            _ => return self.suffixed(),
        };
        self.advance();
        Ok(Located { line, node: Expression::Constant(constant) })
    }

    fn table(&mut self) -> Parsed<Expr<'a>> {
        let opener = self.advance();
        let mut items = Vec::new();
        while self.peek().text != "}" {
            self.refuse("[", "explicit key in a table constructor")?;
            items.push(self.expression()?);
            self.refuse("=", "named field in a table constructor")?;
            if !self.eat(",") && !self.eat(";") {
                break;
            }
            self.settle(items.last_mut());
        }
        self.close("}", opener)?;
        self.settle(items.last_mut());
        Ok(self.here(Expression::Table(items)))
    }

    fn suffixed(&mut self) -> Parsed<Expr<'a>> {
        let (first @ Token { line, .. }, depth) = (self.peek(), self.depth);
        let node = if self.eat("(") {
            let mut inner = self.expression()?;
            self.close(")", first)?;
            self.settle(Some(&mut inner));
            Expression::group(inner)
        } else if let Class::Name = first.class {
            Expression::Name(self.qualified_name()?)
        } else {
            self.refuse("function", "anonymous function (closure)")?;
            return Err(self.unexpected("unexpected symbol"));
        };
        let mut expr = Located { line, node };
        while matches!(self.peek().text, "[" | "(" | "{") {
            self.descend()?;
            expr = if self.eat("[") {
                let key = self.expression()?;
                self.expect("]")?;
                self.here(Expression::Index(Box::new([expr, key])))
            } else if let Expression::Name(name) = expr.node {
                Located { line, node: Expression::Call(name, self.arguments()?) }
            } else {
                return Err(Error::unsupported(line, "call of anything but a global function"));
            };
        }
        self.refuse(".", "field access")?;
        self.depth = depth;
        Ok(expr)
    }

    /// A name. `math.floor` and `math.sqrt` count as one each.
    fn qualified_name(&mut self) -> Parsed<&'a str> {
        let name = self.name()?;
        if !self.eat(".") {
            return Ok(name);
        }
        match (name, self.name()?) {
            ("math", "floor") => Ok("math.floor"),
            ("math", "sqrt") => Ok("math.sqrt"),
            (_, field) => Err(Error::unsupported(self.last_line(), &format!("field access '{name}.{field}'"))),
        }
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr<'a>>> {
        let opener = self.peek();
        if !self.eat("(") {
            return Ok(vec![self.table()?]);
        }
        let mut args = if self.peek().text == ")" { Vec::new() } else { self.expressions()? };
        self.close(")", opener)?;
        self.settle(args.last_mut());
        Ok(args)
    }

    fn expressions(&mut self) -> Parsed<Vec<Expr<'a>>> {
        let mut items = vec![self.expression()?];
        while self.eat(",") {
            self.settle(items.last_mut());
            items.push(self.expression()?);
        }
        Ok(items)
    }

    /// Lua reads `t[k]` only once it knows where the value goes, and so blames the line that it has reached by then.
    fn settle(&self, expr: Option<&mut Expr>) {
        if let Some(Located { line, node: Expression::Index(_) }) = expr {
            *line = self.last_line();
        }
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        match self.peek().class {
            Class::Name => Ok(self.advance().text),
            _ => Err(self.unexpected("<name> expected")),
        }
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token<'a> {
        self.next += 1;
        self.tokens[self.next - 1]
    }

    fn last_line(&self) -> u32 {
        self.tokens[self.next - 1].line
    }

    fn here<T>(&self, node: T) -> Located<T> {
        Located { line: self.last_line(), node }
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("'{text}' expected"))) }
    }

    fn close(&mut self, text: &str, Token { text: opener, line, .. }: Token) -> Parsed<()> {
        if self.peek().text == text || self.peek().line == line {
            return self.expect(text);
        }
        Err(self.unexpected(&format!("'{text}' expected (to close '{opener}' at line {line})")))
    }

    fn refuse(&self, text: &str, construct: &str) -> Parsed<()> {
        if self.peek().text == text { Err(Error::unsupported(self.peek().line, construct)) } else { Ok(()) }
    }

    fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        let message = || format!("code is nested more than {MAX_DEPTH} levels deep (each operator of a chain counts)");
        if self.depth > MAX_DEPTH { Err(Error::at(self.peek().line, message())) } else { Ok(()) }
    }

    /// No rule takes the tokens named here, so parsing always stops at one.
    fn unexpected(&self, complaint: &str) -> Error {
        let Token { text, line, .. } = self.peek();
        let construct = match text {
            "repeat" => "repeat ... until loop",
            "goto" | "::" => "goto and labels",
            "..." => "varargs",
            ".." => "concatenation",
            "^" => "exponentiation",
            ":" => "method",
            "&" | "|" | "~" | "<<" | ">>" => "bitwise operator",
            _ => return Error::at(line, format!("{complaint} near '{text}'")),
        };
        Error::unsupported(line, &format!("{construct} ('{text}')"))
    }
}

fn binary(text: &str) -> Option<(Operator, u8)> {
    let compare = |op, swap, negate| (Operator::Compare { op, swap, negate }, 3);
    Some(match text {
        "or" => (Operator::ShortCircuit { stops_at: true }, 1),
        "and" => (Operator::ShortCircuit { stops_at: false }, 2),
        "==" | "~=" => compare(Comparison::Equal, false, text == "~="),
        "<" | ">" => compare(Comparison::Less, text == ">", false),
        "<=" | ">=" => compare(Comparison::LessEqual, text == ">=", false),
        "+" => (Operator::Arithmetic(Arithmetic::Add), 4),
        "-" => (Operator::Arithmetic(Arithmetic::Subtract), 4),
        "*" => (Operator::Arithmetic(Arithmetic::Multiply), 5),
        "/" => (Operator::Arithmetic(Arithmetic::Divide), 5),
        "//" => (Operator::Arithmetic(Arithmetic::FloorDivide), 5),
        "%" => (Operator::Arithmetic(Arithmetic::Modulo), 5),
        _ => return None,
    })
}
