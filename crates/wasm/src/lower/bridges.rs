//! The stubs through which calls enter and leave an instance. The host passes values as an array of words.

use std::mem::offset_of;

use sheerleg::{Builder, HOST_RESERVE, Pinned, Signature, Trap, Type, Value};

use super::{Lowering, RUNTIME, STACK, Symbol, element, field, trap_if_null, word};
use crate::layout::{FuncRecord, HOST_GATE, Layout};

/// What a [`FuncRecord`] says to call.
pub(super) struct Callee {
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
        let (args, reference) = (params(b, signature), self.read(b, Type::I32, self.layout.import(function)));
        let record = self.record(b, reference);
        self.finish_if_host(b, ty, record, &args);
        self.name_callee(b, function);
        let results = b.call(Symbol::Bridge(ty).id(self.module), signature, &args).to_vec();
        b.ret(&results);
    }

    pub(super) fn bridge_stub(&self, b: &mut Builder, ty: u32) {
        let signature = &self.module.signatures[ty as usize];
        let args = params(b, signature);
        let Callee { code, context } = self.find_guest(b, ty, &args);
        let own_base = self.read(b, Type::I64, Layout::MEMORY_BASE);
        let base = b.load(Type::I64, context, word(Layout::MEMORY_BASE).class(RUNTIME));
        let differs = b.ne(base, own_base);
        pin(b, context, base, differs);
        let results = b.call_indirect(code, signature, &args).to_vec();
        pin(b, self.context, own_base, differs);
        b.ret(&results);
    }

    /// Checks the function that the context names as its callee. If it is the host's, calls it and returns.
    pub(super) fn find_guest(&self, b: &mut Builder, ty: u32, args: &[Value]) -> Callee {
        let reference = self.read(b, Type::I32, Layout::CALLEE);
        trap_if_null(b, reference);
        let record = self.record(b, reference);
        let found = b.load(Type::I32, record, field(offset_of!(FuncRecord, signature)));
        let wanted = self.read(b, Type::I32, self.layout.signature(ty));
        let differs = b.ne(found, wanted);
        b.trap_if(differs, Trap::SignatureMismatch);
        self.finish_if_host(b, ty, record, args);
        callee_of(b, record)
    }

    fn record(&self, b: &mut Builder, reference: Value) -> Value {
        let store = self.read(b, Type::I64, Layout::STORE);
        let records = b.load(Type::I64, store, field(0));
        element::<FuncRecord>(b, records, reference)
    }

    /// If a function of this type is the host's, calls it and returns. Leaves the block for a guest's open.
    fn finish_if_host(&self, b: &mut Builder, ty: u32, record: Value, args: &[Value]) {
        let (guest, host) = (b.label(), b.label());
        let key = b.load(Type::I32, record, field(offset_of!(FuncRecord, key)));
        let is_host = b.eq(key, 0);
        b.branch_hinted(is_host, host, guest, true);

        b.bind(host);
        let results = self.call_host(b, ty, record, args);
        b.ret(&results);
        b.bind(guest);
    }

    /// Takes a context, the code to call, and the words that hold its arguments and then receive its results.
    /// It leaves the pinned registers set, as [`enter_guest`](sheerleg::enter_guest) allows.
    pub(super) fn entry_stub(&self, b: &mut Builder, ty: u32) {
        let signature = &self.module.signatures[ty as usize];
        let [context, code, words] = [0, 1, 2].map(|index| b.param(index));
        let base = b.load(Type::I64, context, word(Layout::MEMORY_BASE).class(RUNTIME));
        let last_base = b.get_pinned(Pinned::MemoryBase);
        let differs = b.ne(base, last_base);
        pin(b, context, base, differs);
        let args = load_words(b, words, &signature.params);
        let results = b.call_indirect(code, signature, &args).to_vec();
        for (index, result) in starts(&signature.results).zip(results) {
            b.store(words, result, word(index).class(STACK));
        }
        b.ret(&[]);
    }

    fn call_host(&self, b: &mut Builder, ty: u32, record: Value, args: &[Value]) -> Vec<Value> {
        let (signature, count) = (&self.module.signatures[ty as usize], self.module.types[ty as usize].word_count());
        b.probe_stack(HOST_RESERVE);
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
        let (Callee { code, context: closure }, count) = (callee_of(b, record), b.constant(count as u64));
        let (store, signature_of_gate) =
            (self.read(b, Type::I64, Layout::STORE), Signature::new(&[Type::I64; 5], &[Type::I32]));
        let gate = b.load(Type::I64, store, word(HOST_GATE).class(RUNTIME));
        let failed = b.call_indirect(gate, &signature_of_gate, &[closure, self.context, words, count, code])[0];
        // The host's error takes the place of this trap.
        b.trap_if(failed, Trap::Unreachable);
        load_words(b, words, &signature.results)
    }
}

fn callee_of(b: &mut Builder, record: Value) -> Callee {
    let [code, context] =
        [offset_of!(FuncRecord, code), offset_of!(FuncRecord, context)].map(|at| b.load(Type::I64, record, field(at)));
    Callee { code, context }
}

/// Setting the memory base takes 11 ns, and linked instances often share a memory, so that is done only if it differs.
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
