//! Named functions that may call each other.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;

use sheerleg_flow::IdMap;

use crate::data::DataObjects;
use crate::{FuncId, Function, Op, Signature, Value};

/// A set of named functions and data objects. One that is not defined is an import, which the host supplies.
///
/// ```
/// # use sheerleg_ir as sheerleg;
/// use sheerleg::{Builder, Module, Signature, Type};
///
/// let signature = Signature::new(&[Type::I32], &[Type::I32]);
/// let mut module = Module::new();
/// let host = module.declare("host", signature.clone());
/// let main = module.declare("main", signature.clone());
/// let mut b = Builder::new(&signature);
/// let result = b.call(host, &signature, &[b.param(0)])[0];
/// b.ret(&[result]);
/// module.define(main, b.finish()?)?;
/// assert!(module[host].body().is_none());
/// assert_eq!(module.find("main"), Some(main));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Module {
    functions: IdMap<FuncId, Declaration>,
    by_name: HashMap<String, FuncId>,
    /// The functions whose addresses some body or data object takes, by signature.
    addressed: HashMap<Signature, Vec<FuncId>>,
    pub(crate) data: DataObjects,
}

/// One function of a [`Module`].
#[derive(Clone, Debug)]
pub struct Declaration {
    name: String,
    signature: Signature,
    body: Option<Function>,
    is_addressed: bool,
}

impl Declaration {
    /// Its name, which no other function of the module has.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it takes and returns.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Its code, unless it is an import.
    pub fn body(&self) -> Option<&Function> {
        self.body.as_ref()
    }
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Module::default()
    }

    /// Adds a function, which is an import until it is [defined](Module::define). Ids count up from zero.
    /// If the name is taken, the new function's gets a dot and its id at the end.
    pub fn declare(&mut self, name: impl Into<String>, signature: Signature) -> FuncId {
        let (id, mut name) = (self.functions.next_id(), name.into());
        while self.by_name.contains_key(&name) {
            name = format!("{name}.{}", id.index());
        }
        self.by_name.insert(name.clone(), id);
        self.functions.push(Declaration { name, signature, body: None, is_addressed: false })
    }

    /// Gives a declared function its body, once. The functions that it refers to must be declared already.
    pub fn define(&mut self, id: FuncId, body: Function) -> Result<(), ModuleError> {
        let declared = self.get(id).ok_or_else(|| ModuleError(format!("function {} is not declared", id.index())))?;
        self.check_body(declared, &body).map_err(|fault| ModuleError(format!("`{}` {fault}", declared.name)))?;
        self.set_body(id, body);
        Ok(())
    }

    /// Declares and defines a function at once. One that calls itself must be declared first, to get its id.
    pub fn add(&mut self, name: impl Into<String>, body: Function) -> Result<FuncId, ModuleError> {
        let name = name.into();
        self.check_references(&body).map_err(|fault| ModuleError(format!("`{name}` {fault}")))?;
        let id = self.declare(name, body.signature().clone());
        self.set_body(id, body);
        Ok(id)
    }

    /// The function with this name.
    pub fn find(&self, name: &str) -> Option<FuncId> {
        self.by_name.get(name).copied()
    }

    /// The function with this id, if there is one. Indexing panics instead.
    pub fn get(&self, id: FuncId) -> Option<&Declaration> {
        self.functions.get(id)
    }

    /// Every function, in the order of its id.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (FuncId, &Declaration)> + ExactSizeIterator + Clone {
        self.functions.iter()
    }

    pub(crate) fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.functions.values_mut().iter_mut().filter_map(|declared| declared.body.as_mut())
    }

    /// The number of functions, imports included.
    pub fn len(&self) -> usize {
        self.functions.len()
    }

    /// Whether nothing is declared.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// The functions with a signature whose addresses some body or data object takes.
    pub fn addressed_functions(&self, signature: &Signature) -> &[FuncId] {
        self.addressed.get(signature).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn note_address(&mut self, id: FuncId) {
        let declared = &mut self.functions[id];
        if !std::mem::replace(&mut declared.is_addressed, true) {
            self.addressed.entry(declared.signature.clone()).or_default().push(id);
        }
    }

    fn set_body(&mut self, id: FuncId, body: Function) {
        let addresses = body.nodes().iter().filter(|node| node.op == Op::FunctionAddress);
        addresses.for_each(|address| self.note_address(address.callee()));
        self.functions[id].body = Some(body);
    }

    fn check_body(&self, declared: &Declaration, body: &Function) -> Result<(), String> {
        if declared.body.is_some() {
            return Err("is already defined".into());
        }
        if *body.signature() != declared.signature {
            return Err(format!("is declared as {}, but its body is {}", declared.signature, body.signature()));
        }
        self.check_references(body)
    }

    fn check_references(&self, body: &Function) -> Result<(), String> {
        if body.block_count() == 0 {
            return Err("has a body that no builder finished".into());
        }
        for (index, node) in body.nodes().iter().enumerate() {
            if node.op == Op::DataAddress && self.data(node.data()).is_none() {
                return Err(format!("refers to data {}, which is not declared", node.data().index()));
            }
            if !matches!(node.op, Op::Call | Op::TailCall | Op::FunctionAddress) {
                continue;
            }
            let Some(callee) = self.get(node.callee()) else {
                return Err(format!("refers to function {}, which is not declared", node.callee().index()));
            };
            if node.op != Op::FunctionAddress && !body.call_matches(Value::new(index), &callee.signature) {
                let (name, wanted, found) = (&callee.name, &callee.signature, body.call_signature(Value::new(index)));
                return Err(format!("calls `{name}` as {found}, but that is declared as {wanted}"));
            }
        }
        Ok(())
    }
}

impl Index<FuncId> for Module {
    type Output = Declaration;

    fn index(&self, id: FuncId) -> &Declaration {
        &self.functions[id]
    }
}

/// Why a [`Module`] refused a function's body or the contents of a data object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModuleError(pub(crate) String);

impl fmt::Display for ModuleError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ModuleError {}
