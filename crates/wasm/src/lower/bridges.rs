//! The stubs through which calls enter and leave an instance. The host passes values as an array of words.

use std::mem::offset_of;

use sheerleg::{Builder, Pinned, Signature, Trap, Type, Value};

use super::{Lowering, RUNTIME, STACK, Symbol, element, field, trap_if_null, word};
use crate::layout::{FuncRecord, Layout};
use crate::runtime::Builtin;

/// A function of some instance.
pub(super) struct Guest {
    pub code: Value,
    pub context: Value,
}

impl Lowering<'_> {
    /// Tells the next bridge to call an import.
    pub(super) fn name_callee(&self, b: &mut Builder, import: u32) {
        let reference = self.read(b, Type::I32, self.layout.import(import));
        b.store(self.context, reference, word(Layout::CALLEE).class(RUNTIME));
    }

    pub(super) fn import_stub(&self, b: &mut Builder, function: u32) {
        let (ty, signature) = (self.module.functions[function as usize], self.module.signature_of(function));
        self.name_callee(b, function);
        let args = params(b, signature);
        let results = b.call(Symbol::Bridge(ty).id(self.module), signature, &args).to_vec();
        b.ret(&results);
    }

    pub(super) fn bridge_stub(&self, b: &mut Builder, ty: u32) {
        let signature = &self.module.signatures[ty as usize];
        let args = params(b, signature);
        let Guest { code, context } = self.find_guest(b, ty, &args);
        let own_base = self.read(b, Type::I64, Layout::MEMORY_BASE);
        let results = self.call_in(b, context, own_base, |b| b.call_indirect(code, signature, &args).to_vec());
        b.ret(&results);
    }

    /// Checks the function that the context names as its callee. If it is the host's, calls it and returns.
    pub(super) fn find_guest(&self, b: &mut Builder, ty: u32, args: &[Value]) -> Guest {
        let reference = self.read(b, Type::I32, Layout::CALLEE);
        trap_if_null(b, reference);
        let store = self.read(b, Type::I64, Layout::STORE);
        let records = b.load(Type::I64, store, field(0));
        let record = element::<FuncRecord>(b, records, reference);
        let found = b.load(Type::I32, record, field(offset_of!(FuncRecord, signature)));
        let wanted = self.read(b, Type::I32, self.layout.signature(ty));
        let differs = b.ne(found, wanted);
        b.trap_if(differs, Trap::SignatureMismatch);
        let (guest, host) = (b.label(), b.label());
        let key = b.load(Type::I32, record, field(offset_of!(FuncRecord, key)));
        b.branch(key, guest, host);

        b.bind(host);
        let results = self.call_host(b, ty, reference, args);
        b.ret(&results);

        b.bind(guest);
        let code = b.load(Type::I64, record, field(offset_of!(FuncRecord, code)));
        let context = b.load(Type::I64, record, field(offset_of!(FuncRecord, context)));
        Guest { code, context }
    }

    /// Takes a context, the code to call, and the words that hold its arguments and then receive its results.
    pub(super) fn entry_stub(&self, b: &mut Builder, ty: u32) {
        let signature = &self.module.signatures[ty as usize];
        let [context, code, words] = [0, 1, 2].map(|index| b.param(index));
        let own_base = b.get_pinned(Pinned::MemoryBase);
        let results = self.call_in(b, context, own_base, |b| {
            let args = load_words(b, words, &signature.params);
            b.call_indirect(code, signature, &args).to_vec()
        });
        for (index, result) in starts(&signature.results).zip(results) {
            b.store(words, result, word(index).class(STACK));
        }
        b.ret(&[]);
    }

    fn call_host(&self, b: &mut Builder, ty: u32, reference: Value, args: &[Value]) -> Vec<Value> {
        let (signature, count) = (&self.module.signatures[ty as usize], self.module.types[ty as usize].word_count());
        let words = b.stack_slot((count.max(1) * size_of::<u64>()) as u32);
        // Rust reads whole words, so none may be left undefined, even in part.
        for (place, index) in starts(&signature.params).take_while(|&index| index < count).enumerate() {
            let value = match args.get(place).zip(signature.params.get(place)) {
                None => b.constant(0u64),
                Some((&arg, Type::I64 | Type::F64 | Type::Ref | Type::FuncRef | Type::V128)) => arg,
                Some((&arg, Type::I32)) => b.extend_u(arg),
                Some((&arg, Type::F32)) => {
                    let bits = b.bitcast(Type::I32, arg);
                    b.extend_u(bits)
                }
            };
            b.store(words, value, word(index).class(STACK));
        }
        let count = b.constant(count as u32);
        let failed = self.call_builtin(b, Builtin::CallHost, &[self.context, reference, words, count]);
        // The host's error takes the place of this trap.
        b.trap_if(failed, Trap::Unreachable);
        load_words(b, words, &signature.results)
    }

    /// Makes a call with the pinned registers set for another context.
    fn call_in<R>(&self, b: &mut Builder, context: Value, own_base: Value, call: impl FnOnce(&mut Builder) -> R) -> R {
        let base = b.load(Type::I64, context, word(Layout::MEMORY_BASE).class(RUNTIME));
        let differs = b.ne(base, own_base);
        pin(b, context, base, differs);
        let results = call(b);
        pin(b, self.context, own_base, differs);
        results
    }
}

/// Setting the memory base takes 14 ns, and linked instances often share a memory, so that is done only if it differs.
pub(super) fn pin(b: &mut Builder, context: Value, base: Value, differs: Value) {
    let (change, done) = (b.label(), b.label());
    b.set_pinned(Pinned::Context, context);
    b.branch(differs, change, done);
    b.bind(change);
    b.set_pinned(Pinned::MemoryBase, base);
    b.jump(done);
    b.bind(done);
}

/// The first word of each value in an array, and then each further word.
fn starts(types: &[Type]) -> impl Iterator<Item = usize> {
    let sizes = types.iter().map(|ty| ty.words()).chain(std::iter::repeat(1));
    sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size)))
}

pub(super) fn params(b: &Builder, signature: &Signature) -> Vec<Value> {
    (0..signature.params.len()).map(|index| b.param(index)).collect()
}

fn load_words(b: &mut Builder, words: Value, types: &[Type]) -> Vec<Value> {
    starts(types).zip(types).map(|(index, &ty)| b.load(ty, words, word(index).class(STACK))).collect()
}
