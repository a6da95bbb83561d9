//! Writes the text form. Values are numbered as they appear, so removed nodes leave no gaps.

use std::fmt::{self, Display, Formatter, Write};

use sheerleg_flow::IdMap;

use super::{PINNED, VERSION, hint_name, lexer, literals, narrow_name, vectors};
use crate::slots::SlotsInOrder;
use crate::{
    Access, AliasClass, Block, CallEffect, Edge, FuncId, Function, Module, Op, Shape, Signature, Typing, Value,
    VectorOp,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "sir {VERSION}")?;
        for (id, declared) in self.data_objects() {
            f.write_str(if id.index() == 0 { "\n" } else { "" })?;
            super::data::write(f, self, declared)?;
        }
        self.iter().try_for_each(|(id, _)| write!(f, "\n{}", self.display(id)))
    }
}

impl Module {
    /// The text form of one function or import, with its callees' names.
    ///
    /// # Panics
    /// If the function is not declared.
    pub fn display(&self, id: FuncId) -> impl Display {
        let declared = &self[id];
        fmt::from_fn(move |f| match declared.body() {
            Some(body) => Printer::new(body, Some(self)).function(f, declared.name()),
            None => {
                let signature = declared.signature();
                writeln!(f, "import {}({}){}", quoted(declared.name()), commas(&signature.params), tail(signature))
            }
        })
    }
}

/// The text form, with the name `f` and with callees named by their ids, as in `f3`.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Printer::new(self, None).function(f, "f")
    }
}

pub(super) struct Printer<'a> {
    pub function: &'a Function,
    pub module: Option<&'a Module>,
    pub numbers: IdMap<Value, u32>,
    /// Goes on both sides of each value and block that a line mentions.
    pub fence: &'static str,
    pub slots: SlotsInOrder,
}

impl<'a> Printer<'a> {
    pub fn new(function: &'a Function, module: Option<&'a Module>) -> Self {
        let mut numbers = IdMap::default();
        numbers.reset(function.nodes().len(), u32::MAX);
        let defined = function.blocks().flat_map(|block| function.params(block).chain(function.body(block)));
        let named = defined.filter(|&value| function[value].op.typing() != Typing::Void || function[value].is_state());
        let params = function.signature().params.len();
        let in_order = named.clone().take(params).chain(addresses(function)).chain(named.skip(params));
        // `v128` is a type.
        for (value, number) in in_order.zip((0..).filter(|&number| number != 128)) {
            numbers[value] = number;
        }
        let mut slots = SlotsInOrder::default();
        function.slots().for_each(|(_, bytes)| slots.add(bytes));
        Printer { function, module, numbers, fence: "", slots }
    }

    fn function(&self, f: &mut Formatter, name: &str) -> fmt::Result {
        let function = self.function;
        for block in function.blocks() {
            let params = commas(function.params(block).map(|param| self.definition(param)));
            if block == Function::ENTRY {
                writeln!(f, "function {}({params}){} {{", quoted(name), tail(function.signature()))?;
                function.slots().try_for_each(|(_, bytes)| writeln!(f, "    stack_slot {bytes}"))?;
                addresses(function).try_for_each(|address| self.line(f, block, address))?;
            } else {
                write!(f, "b{}", block.index())?;
                if function.params(block).next().is_some() {
                    write!(f, "({params})")?;
                }
                writeln!(f, "{}:", if function.is_cold(block) { " cold" } else { "" })?;
            }
            let mut lines = function.body(block).filter(|&value| function[value].op != Op::Result);
            lines.try_for_each(|value| self.line(f, block, value))?;
        }
        writeln!(f, "}}")
    }

    pub fn line(&self, f: &mut Formatter, block: Block, value: Value) -> fmt::Result {
        let (function, node) = (self.function, &self.function[value]);
        f.write_str("    ")?;
        if node.op.typing() != Typing::Void {
            write!(f, "{} = ", self.definition(value))?;
        } else if node.is_state() {
            write!(f, "{} = ", self.bare(value))?;
        } else if function.results(value).len() > 0 {
            write!(f, "{} = ", commas(function.results(value).map(|result| self.definition(result))))?;
        }
        if node.op.is_vector() {
            return self.vector_operation(f, value);
        }
        f.write_str(node.op.name())?;

        let operands = function.operands(value);
        let (x, bare) = (self.bare(node.x()), commas(operands.iter().map(|&operand| self.bare(operand))));
        let pinned = PINNED[node.pinned() as usize].1;
        match node.op {
            Op::StackAddress => write!(f, " {}", self.slots.offset(node.slot())),
            Op::ProbeStack => write!(f, " {}", node.number()),
            Op::FunctionAddress => write!(f, " {}", self.callee(node.callee())),
            Op::Load | Op::MemoryLoad => write!(f, " {x}{}", access(node.access())),
            Op::Store | Op::MemoryStore => write!(f, " {x}, {}{}", self.typed(node.y()), access(node.access())),
            op if op.is_bulk() => {
                write!(f, " {bare}, {}{}", node.byte_count(), access(Access::default().class(node.access().class)))
            }
            Op::Fence => Ok(()),
            Op::Fma => write!(f, " {bare}"),
            Op::DataAddress => match self.module.and_then(|module| module.data(node.data())) {
                Some(declared) => write!(f, " {}", quoted(declared.name())),
                None => write!(f, " d{}", node.data().index()),
            },
            op if op.is_atomic() => {
                write!(f, " {x}")?;
                operands[1..].iter().try_for_each(|&operand| write!(f, ", {}", self.typed(operand)))?;
                access(Access { narrow: node.narrow(), ..Access::default() }).fmt(f)
            }
            Op::GetPinned => write!(f, " {pinned}"),
            Op::SetPinned => write!(f, " {pinned}, {x}"),
            Op::FrameToken => Ok(()),
            Op::Call | Op::TailCall => {
                write!(f, " {}({bare}){}", self.callee(node.callee()), promise(node.call_effect()))
            }
            Op::CallIndirect | Op::TailCallIndirect => {
                let args = function.call_arguments(value);
                let typed = commas(args.iter().map(|&arg| self.typed(arg)));
                let convention = if node.op.is_tail_call() { "" } else { node.convention().suffix() };
                write!(f, " {}({typed}){convention}{}", self.bare(operands[args.len()]), promise(node.call_effect()))
            }
            Op::Intrinsic => {
                write!(f, " {}({})", node.number(), commas(operands.iter().map(|&operand| self.typed(operand))))?;
                match node.intrinsic().effect {
                    crate::IntrinsicEffect::Reads => f.write_str(" reads"),
                    crate::IntrinsicEffect::Writes(class) => write!(f, " writes {}", class.0),
                }
            }
            Op::TrapIf => write!(f, " {x}, {}", node.trap().name()),
            Op::Trap => write!(f, " {}", node.trap().name()),
            Op::Jump => write!(f, " {}", commas(function.outgoing(block).map(|edge| self.target(edge)))),
            Op::Branch => {
                write!(f, " {x}, {}", commas(function.outgoing(block).map(|edge| self.target(edge))))?;
                node.hint().map_or(Ok(()), |likely| write!(f, " {}", hint_name(likely)))
            }
            Op::FrameState => {
                let parts = function.state_parts(value);
                let values = commas(parts.values.iter().map(|&value| self.typed(value)));
                write!(f, " {}, {}, ({values})", parts.function, parts.position)?;
                parts.parent.map_or(Ok(()), |parent| write!(f, ", {}", self.bare(parent)))
            }
            Op::IsRetired => Ok(()),
            op if op.exits() => write!(f, " {bare}, {}", node.reason()),
            Op::Switch => self.switch(f, block, value),
            Op::Return if operands.is_empty() => Ok(()),
            Op::Return | Op::Select => write!(f, " {bare}"),
            _ if operands.len() == 1 => write!(f, " {}", self.typed(node.x())),
            _ => write!(f, " {}, {}", self.typed(node.x()), self.bare(node.y())),
        }?;
        f.write_char('\n')
    }

    fn vector_operation(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let shaped = self.function[value].shaped();
        write!(f, "{shaped}")?;
        for (index, &operand) in self.function.operands(value).iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            match self.function.vector_constant(operand) {
                Some(pattern) if shaped.op == VectorOp::Shuffle => vectors::write(f, pattern, Shape::I8x16),
                _ => self.bare(operand).fmt(f),
            }?;
        }
        if shaped.op.has_lane() { writeln!(f, ", lane {}", shaped.lane) } else { writeln!(f) }
    }

    fn switch(&self, f: &mut Formatter, block: Block, switch: Value) -> fmt::Result {
        let (function, cases) = (self.function, self.function.cases(switch));
        let mut edges: Vec<_> = function.outgoing(block).map(|edge| (edge, true)).collect();
        write!(f, " {}, [", self.bare(function[switch].x()))?;
        for (index, &case) in cases.iter().enumerate() {
            match index {
                _ if index + 1 == cases.len() => f.write_str("], ")?,
                0 => {}
                _ => f.write_str(", ")?,
            }
            let (edge, is_first) = &mut edges[case as usize];
            match std::mem::take(is_first) {
                true => write!(f, "{}", self.target(*edge))?,
                false => write!(f, "{0}b{1}{0}", self.fence, function.target(*edge).index())?,
            }
        }
        Ok(())
    }

    fn target(&self, edge: Edge) -> impl Display {
        fmt::from_fn(move |f| {
            let block = self.function.target(edge);
            let args = self.function.params(block).map(|param| self.bare(self.function.argument(edge, param)));
            write!(f, "{0}b{1}{0}", self.fence, block.index())?;
            if args.clone().next().is_some() { write!(f, "({})", commas(args)) } else { Ok(()) }
        })
    }

    fn callee(&self, id: FuncId) -> impl Display {
        fmt::from_fn(move |f| match self.module {
            Some(module) => quoted(module[id].name()).fmt(f),
            None => write!(f, "f{}", id.index()),
        })
    }

    fn definition(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| write!(f, "{}: {}", self.bare(value), self.function[value].ty))
    }

    /// An operand whose place shows its type.
    fn bare(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match self.function.constant(value) {
            Some(constant) => literals::write(f, constant),
            None => write!(f, "{0}v{1}{0}", self.fence, self.numbers[value]),
        })
    }

    fn typed(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match self.function[value].constant() {
            Some(constant) => write!(f, "{} {}", constant.ty(), self.bare(value)),
            None => self.bare(value).fmt(f),
        })
    }
}

/// The constants that are no numbers. They belong to no block, and are written at the top.
pub(super) fn addresses(function: &Function) -> impl Iterator<Item = Value> {
    function.nodes.ids().filter(|&value| matches!(function[value].op, Op::StackAddress | Op::FunctionAddress))
}

fn commas(items: impl IntoIterator<Item: Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let mut items = items.clone().into_iter().enumerate();
        items.try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

/// What follows a signature's parameters.
fn tail(signature: &Signature) -> impl Display {
    fmt::from_fn(move |f| {
        match signature.results.as_slice() {
            [] => {}
            [only] => write!(f, " -> {only}")?,
            several => write!(f, " -> ({})", commas(several))?,
        }
        f.write_str(signature.convention.suffix())
    })
}

fn promise(effect: CallEffect) -> impl Display {
    fmt::from_fn(move |f| match effect {
        CallEffect::Pure => f.write_str(" pure"),
        CallEffect::Reads => f.write_str(" reads"),
        CallEffect::Writes(AliasClass::ANY) => Ok(()),
        CallEffect::Writes(class) => write!(f, " writes {}", class.0),
    })
}

fn access(access: Access) -> impl Display {
    fmt::from_fn(move |f| {
        if access.offset != 0 {
            write!(f, ", offset {}", access.offset)?;
        }
        if let Some(narrow) = access.narrow {
            write!(f, ", {}", narrow_name(narrow))?;
        }
        if access.is_immutable {
            f.write_str(", immutable")?;
        }
        if access.class == AliasClass::ANY { Ok(()) } else { write!(f, ", class {}", access.class.0) }
    })
}

pub(super) fn quoted(name: &str) -> impl Display {
    fmt::from_fn(move |f| {
        if lexer::is_plain(name) {
            return f.write_str(name);
        }
        f.write_char('"')?;
        name.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            _ if c.is_control() => c.escape_unicode().fmt(f),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    })
}
