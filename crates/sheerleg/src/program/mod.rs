//! A whole [`Module`], compiled and ready to call.

mod adapters;
mod data;
mod handles;
mod hosts;
mod needs;
mod sandboxed;
mod values;

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

pub use handles::{Dynamic, Typed};
pub use hosts::{HostFunction, HostResult, Hosts};
pub use sandboxed::Sandboxed;
pub use values::{Values, Word};

use self::data::Storage;
use self::handles::Entry;
use self::hosts::{Closure, Host};
use self::needs::{Hazard, Needs};
use crate::{Code, Compiler, DataId, Error, FuncId, Function, Image, Linker, Module, Observer, Signature};

/// A compiled [`Module`]. Clones and handles share its code, which is freed with the last of them.
///
/// A handle is safe to obtain if neither the function nor anything that it calls uses a raw address, an indirect
/// call, a pinned register or a host address.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    image: Image,
    functions: Vec<Callable>,
    data: Storage,
    /// The image holds their addresses.
    _closures: Vec<Arc<Closure>>,
}

struct Callable {
    signature: Signature,
    needs: Needs,
    entry: OnceLock<Entry>,
}

impl Program {
    /// Compiles every function of a module, and links each import to the host function of the same name.
    pub fn new(module: &Module, hosts: &Hosts) -> Result<Self, Error> {
        let bodies = module.iter().filter_map(|(_, declared)| declared.body());
        let largest = bodies.map(|body| body.nodes().len()).max().unwrap_or(0);
        with_spare_compiler(largest, |compiler| Self::with_compiler(module, hosts, compiler, &mut ()))
    }

    /// Like [`new`](Self::new), with a compiler of the caller's own, and an observer such as `&mut ()`.
    pub fn with_compiler(
        module: &Module,
        hosts: &Hosts,
        compiler: &mut Compiler,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let own_needs = module.iter().map(|(id, declared)| match declared.body() {
            Some(body) => Ok(Needs::of(id, body)),
            None => hosts.resolve(declared).map(|host| match *host {
                Host::Closure(_) => Needs::of_closure(),
                Host::Address(address) => Needs::of_address(id, address),
            }),
        });
        let own_needs = own_needs.collect::<Result<Vec<_>, _>>()?;
        let mut needs = own_needs.clone();
        needs::spread_to_callers(module, &mut needs);
        // A plain call takes no more of its caller's stack than its frames, so its code has no margin. Whether those
        // are small enough shows only once they are compiled, and the rare function that is not needs a second round.
        let omits_all_margins = compiler.omit_stack_margin;
        let Draft { mut linker, mut data, closures, .. } = loop {
            let omits_margin = |id: FuncId| omits_all_margins || needs[id.index()].is_plain();
            let draft = Draft::new(module, hosts, &own_needs, omits_margin, compiler, observer);
            compiler.omit_stack_margin = omits_all_margins;
            let mut draft = draft?;
            std::mem::swap(&mut needs, &mut draft.needs);
            if needs.iter().zip(&draft.needs).all(|(found, expected)| found.is_plain() || !expected.is_plain()) {
                break draft;
            }
        };
        let names: Vec<String> = module.iter().map(|(_, declared)| declared.name().to_owned()).collect();
        linker.set_names(move |id| names.get(id.index()).cloned());
        let functions = module.iter().zip(needs).map(|((_, declared), needs)| Callable {
            signature: declared.signature().clone(),
            needs,
            entry: OnceLock::new(),
        });
        let image = linker.finish()?;
        if image.check_runnable().is_ok() {
            data.initialize(module, &image);
        }
        Ok(Program(Arc::new(Compiled { image, data, functions: functions.collect(), _closures: closures })))
    }

    /// A handle that takes `P` and returns `R`, each of which is `()`, a number or a tuple of numbers.
    pub fn typed<P: Values, R: Values>(&self, id: FuncId) -> Result<Typed<P, R>, Error> {
        self.dynamic(id)?.typed()
    }

    /// A handle that takes and returns [`Datum`](crate::Datum)s.
    pub fn dynamic(&self, id: FuncId) -> Result<Dynamic, Error> {
        self.refuse_hazards(id, |_| true)?;
        // SAFETY: all that the function can reach is arithmetic, closures, and calls that the module has checked. It
        // writes no memory but its own frames, so it can be abandoned anywhere.
        unsafe { self.dynamic_unchecked(id) }
    }

    fn refuse_hazards(&self, id: FuncId, is_refused: impl Fn(Hazard) -> bool) -> Result<(), Error> {
        let hazard = self.callable(id)?.needs.hazard.filter(|&(_, hazard)| is_refused(hazard));
        let Some((culprit, hazard)) = hazard else { return Ok(()) };
        let kind = if let Hazard::Memory = hazard { "a sandboxed" } else { "an unchecked" };
        let reason = match hazard {
            Hazard::Memory => format!("`{}` uses a memory", self.name(culprit)),
            Hazard::Operation(op) => format!("`{}` uses `{}`", self.name(culprit), op.name()),
            Hazard::HostAddress => format!("`{}` is a host address", self.name(culprit)),
        };
        Err(Error::Unsafe(format!("`{}` needs {kind} handle, because {reason}", self.name(id))))
    }

    /// [`typed`](Self::typed), for any function.
    ///
    /// # Safety
    /// As for [`dynamic_unchecked`](Self::dynamic_unchecked).
    pub unsafe fn typed_unchecked<P: Values, R: Values>(&self, id: FuncId) -> Result<Typed<P, R>, Error> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.dynamic_unchecked(id) }?.typed()
    }

    /// [`dynamic`](Self::dynamic), for any function.
    ///
    /// # Safety
    /// Every call made through the handle must be sound: raw addresses valid, indirect callees and host addresses
    /// alive and of the right signature, and pinned registers set before use and restored. Code at a host address
    /// may run generated code only within [`catch_host`](crate::catch_host) or through [`enter`](crate::enter). If the
    /// handle is given an [interrupt](Dynamic::with_interrupt), it must be sound to abandon a call at any instruction.
    pub unsafe fn dynamic_unchecked(&self, id: FuncId) -> Result<Dynamic, Error> {
        let callable = self.callable(id)?;
        let entry = match callable.entry.get() {
            Some(entry) => entry,
            None => {
                self.image().check_runnable()?;
                let address = self.image().address(id).expect("every function of the module was linked");
                let entry = Entry::new(address, &callable.signature, callable.needs.is_plain())?;
                callable.entry.get_or_init(|| entry)
            }
        };
        Ok(Dynamic { program: self.clone(), id, entry: entry.clone() })
    }

    /// Where a data object lies, for as long as the program lives. A program that cannot run here has no addresses.
    pub fn data_address(&self, id: DataId) -> Option<*mut u8> {
        self.image().check_runnable().ok().and(self.0.data.address(id))
    }

    /// The linked code, with its addresses, bytes and size.
    pub fn image(&self) -> &Image {
        &self.0.image
    }

    fn callable(&self, id: FuncId) -> Result<&Callable, Error> {
        let callable = self.0.functions.get(id.index());
        callable.ok_or_else(|| Error::Link(format!("the program has no function {}", id.index())))
    }

    fn name(&self, id: FuncId) -> String {
        self.image().name(id).unwrap_or_default()
    }
}

/// A module's functions, compiled and waiting to be linked.
struct Draft {
    linker: Linker,
    data: Storage,
    closures: Vec<Arc<Closure>>,
    needs: Vec<Needs>,
}

impl Draft {
    fn new(
        module: &Module,
        hosts: &Hosts,
        own_needs: &[Needs],
        omits_margin: impl Fn(FuncId) -> bool,
        compiler: &mut Compiler,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let mut linker = Linker::new(compiler.target);
        if let Some(handler) = hosts.handler.clone() {
            linker.on_deoptimize(move |exit| handler(exit));
        }
        let data = Storage::new(module, hosts, &mut linker)?;
        let (mut needs, mut closures) = (own_needs.to_vec(), Vec::new());
        for ((id, declared), needs) in module.iter().zip(&mut needs) {
            compiler.omit_stack_margin = omits_margin(id);
            let mut add = |body: &Function| {
                let code = match declared.body() {
                    Some(_) => compiler.compile_member(module, id, observer),
                    None => compiler.compile(body, observer),
                };
                let code = code.map_err(|error| Error::Compile { function: declared.name().to_owned(), error })?;
                *needs = needs.with_frame(body, code);
                linker.define(id, code)
            };
            match declared.body() {
                Some(body) => add(body)?,
                None => match hosts.resolve(declared)? {
                    Host::Closure(closure) => {
                        closures.push(closure.clone());
                        add(&adapters::to_closure(declared.signature(), closure)?)?;
                    }
                    Host::Address(address) => linker.define_address(id, std::ptr::with_exposed_provenance(*address))?,
                },
            }
        }
        needs::spread_to_callers(module, &mut needs);
        Ok(Draft { linker, data, closures, needs })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_tuple("Program").field(self.image()).finish()
    }
}

/// Lends the thread's compiler, whose buffers would take a small function longer to allocate than to use. It is kept
/// only while its functions have at most this many `nodes`, so that an idle thread holds little memory.
fn with_spare_compiler<R>(nodes: usize, work: impl FnOnce(&mut Compiler) -> R) -> R {
    const MOST_NODES: usize = 16 << 10;
    thread_local!(static SPARE: Cell<Option<Box<Compiler>>> = const { Cell::new(None) });
    let mut compiler = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let result = work(&mut compiler);
    if nodes <= MOST_NODES {
        _ = SPARE.try_with(|spare| spare.set(Some(compiler)));
    }
    result
}

fn compile<'c>(
    compiler: &'c mut Compiler,
    body: &Function,
    name: &str,
    observer: &mut dyn Observer,
) -> Result<&'c Code, Error> {
    compiler.compile(body, observer).map_err(|error| Error::Compile { function: name.to_owned(), error })
}
