//! A compiled module.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use sheerleg::{FuncId, Image, Timings};

use crate::compile::Job;
use crate::declarations::{Declarations, Item};
use crate::decode::decode;
use crate::layout::Layout;
use crate::lower::{Lowering, Symbol};
use crate::{Budget, ExternType, Options, Result};

/// A module whose functions are all compiled. Clones share it, across stores and threads.
#[derive(Clone)]
pub struct Module {
    pub(crate) source: Arc<Source>,
    image: Image,
    timings: Option<Arc<Timings>>,
}

/// What is kept of a module's bytes.
pub(crate) struct Source {
    pub declarations: Declarations,
    pub layout: Layout,
    names: OnceLock<HashMap<u32, Box<str>>>,
    exports: OnceLock<HashMap<Box<str>, Item>>,
}

impl Module {
    /// Validates and compiles a module in the binary format.
    pub fn new(bytes: &[u8]) -> Result<Module> {
        Module::with_options(bytes, Options::default())
    }

    /// [`Module::new`] with options.
    pub fn with_options(bytes: &[u8], options: Options) -> Result<Module> {
        Module::with_progress(bytes, options, &|_, _| ())
    }

    /// [`Module::with_options`], which tells `progress` of each batch of functions from the thread that compiled it:
    /// how many bytes their bodies have, and how many all bodies have.
    pub fn with_progress(bytes: &[u8], options: Options, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Module> {
        let mut timings = options.timings.then(Timings::default);
        let _folding_mode = sheerleg::DefaultFloatMode::enter();
        let (declarations, bodies) = decode(bytes)?;
        let source = Arc::new(Source::new(declarations));
        let budget = options.budget.unwrap_or(Budget::for_size(bytes.len()));
        let job = Job { module: &source.declarations, bodies: &bodies, lowering: source.lowering(), options, budget };
        timings.iter_mut().for_each(|timings| timings.lap("sections"));

        let mut linker = job.compile(&mut timings, progress)?;
        let named = source.clone();
        linker.set_names(move |id| match Symbol::from_id(id, &named.declarations) {
            function @ (Symbol::Own(_) | Symbol::Import(_)) => Some(named.name(function)),
            _ => None,
        });
        let image = linker.finish()?;
        timings.iter_mut().for_each(|timings| timings.lap("link"));
        Ok(Module { source, image, timings: timings.map(Arc::new) })
    }

    /// Validates a module and gives its IR, as the compiler would receive it. A function's id is its index, and the
    /// runtime's stubs follow.
    pub fn translate(bytes: &[u8]) -> Result<sheerleg::Module> {
        Module::translate_within(bytes, Budget::for_size(bytes.len()))
    }

    /// [`Module::translate`] with another budget than the default.
    pub fn translate_within(bytes: &[u8], budget: Budget) -> Result<sheerleg::Module> {
        let _folding_mode = sheerleg::DefaultFloatMode::enter();
        let (declarations, bodies) = decode(bytes)?;
        let (source, options) = (Source::new(declarations), Options::default());
        let job = Job { module: &source.declarations, bodies: &bodies, lowering: source.lowering(), options, budget };
        job.translate(|symbol| source.name(symbol))
    }

    /// The two names and the type of each import, in order.
    pub fn imports(&self) -> impl ExactSizeIterator<Item = (&str, &str, ExternType)> {
        let module = &self.source.declarations;
        module.imports.iter().map(|import| (&*import.module, &*import.name, module.type_of(import.item)))
    }

    /// The name and type of each export, in order.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = (&str, ExternType)> {
        let module = &self.source.declarations;
        module.exports.iter().map(|(name, item)| (&**name, module.type_of(*item)))
    }

    /// The ids of the functions that have bodies. Each is the function's index.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FuncId> + use<> {
        let module = &self.source.declarations;
        (module.imported_functions..module.functions.len()).map(FuncId::new)
    }

    /// The name of a function or stub of the [image](Module::image). A function's comes from the name section, or
    /// else from an export or import, or else is like `function 7`.
    pub fn function_name(&self, id: FuncId) -> String {
        self.source.name(Symbol::from_id(id, &self.source.declarations))
    }

    /// The function that has this export name, this [name](Module::function_name), or this index in decimal.
    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        if let Some(Item::Func(index)) = self.source.export(name) {
            return Some(FuncId::new(index as usize));
        }
        let index = || name.parse().ok().filter(|&index| index < self.source.declarations.functions.len());
        self.image.functions().find(|&id| self.function_name(id) == name).or_else(|| index().map(FuncId::new))
    }

    /// The machine code, in which a function's id is its index.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The time that each phase took, summed over threads, if [`Options::timings`] asked for it.
    pub fn timings(&self) -> Option<&Timings> {
        self.timings.as_deref()
    }

    /// The address of a symbol's code, if it was needed.
    pub(crate) fn address(&self, symbol: Symbol) -> Option<*const u8> {
        self.image.address(symbol.id(&self.source.declarations))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").field("functions", &self.functions().len()).finish_non_exhaustive()
    }
}

impl Source {
    fn new(declarations: Declarations) -> Self {
        Source { layout: Layout::new(&declarations), declarations, names: OnceLock::new(), exports: OnceLock::new() }
    }

    fn lowering(&self) -> Lowering<'_> {
        Lowering::new(&self.declarations, &self.layout)
    }

    fn name(&self, symbol: Symbol) -> String {
        let (Symbol::Own(index) | Symbol::Import(index)) = symbol else { return symbol.name() };
        let names = self.names.get_or_init(|| self.declarations.function_names());
        names.get(&index).map_or_else(|| symbol.name(), |name| name.to_string())
    }

    pub fn export(&self, name: &str) -> Option<Item> {
        self.exports.get_or_init(|| self.declarations.exports.iter().cloned().collect()).get(name).copied()
    }
}
