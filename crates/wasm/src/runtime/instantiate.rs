//! Makes an instance, in the steps of the specification's section 4.5.4.

use sheerleg::Trap;

use super::context::Context;
use super::global::GlobalData;
use super::instance::InstanceData;

use super::store::Objects;
use crate::declarations::Mode;
use crate::layout::{FuncRecord, Layout, PAGE_BITS, key_within_instance};
use crate::lower::Symbol;
use crate::{Error, Extern, Func, Global, Instance, Memory, Module, Result, StoreView, Table, push};

impl Instance {
    /// Instantiates a module with its imports in order, and runs its start function. A [`Linker`](crate::Linker)
    /// finds the imports by name.
    pub fn new<T>(store: &mut StoreView<T>, module: &Module, imports: &[Extern]) -> Result<Instance> {
        module.image().check_runnable()?;
        check_imports(store, module, imports)?;
        let address = store.address();
        let objects = &mut store.objects;
        let index = objects.allocate(address, module, imports)?;
        // From here on the instance stays even if it traps, as a shared table may hold its functions.
        objects.apply_segments(index as usize, module)?;
        if let Some(start) = module.source.declarations.start {
            Func(objects.handle(objects.instances[index as usize].reference(start) as u32)).call(store, &[])?;
        }
        Ok(Instance(store.objects.handle(index)))
    }
}

fn check_imports<T>(store: &StoreView<T>, module: &Module, imports: &[Extern]) -> Result<()> {
    if imports.len() != module.imports().len() {
        return Err(Error::Usage(format!("the module has {} imports, not {}", module.imports().len(), imports.len())));
    }
    for ((module, name, wanted), given) in module.imports().zip(imports) {
        let reason = match given.ty(store) {
            Ok(found) if found.satisfies(&wanted) => continue,
            Ok(found) => format!("it must be {wanted}, not {found}"),
            Err(error) => error.to_string(),
        };
        return Err(Error::Unlinkable { module: module.into(), name: name.into(), reason });
    }
    Ok(())
}

impl Objects {
    fn allocate(&mut self, store_address: u64, module: &Module, imports: &[Extern]) -> Result<u32> {
        let (declared, layout) = (&module.source.declarations, &module.source.layout);
        self.check_room(layout.word_count + declared.functions.len())?;
        let mut instance = InstanceData {
            module: module.clone(),
            context: Context::new(layout.word_count),
            first_key: self.next_key,
            tables: Vec::new(),
            memory: None,
            globals: Vec::new(),
            dropped_elements: vec![false; declared.elements.len()],
            dropped_data: vec![false; declared.data.len()],
        };
        self.next_key += key_within_instance(declared.types.len() as u32);
        instance.context.set(Layout::STORE, store_address);
        instance.context.set(Layout::INSTANCE, self.instances.len() as u64);
        self.take_imports(&mut instance, imports)?;

        let (memory, tables) =
            (declared.memory.filter(|_| instance.memory.is_none()), &declared.tables[instance.tables.len()..]);
        // A module that is refused must not use up part of the store's limit.
        let elements = tables.iter().map(|table| u64::from(table.limits.minimum)).sum();
        self.check_growth(elements, memory.map_or(0, |pages| u64::from(pages.minimum) << PAGE_BITS))?;
        if let Some(limits) = memory {
            instance.memory = Some(self.add_memory(limits)?);
        }
        for &ty in tables {
            instance.tables.push(self.add_table(ty, instance.first_key)?);
        }
        if let Some(memory) = instance.memory {
            self.memories[memory as usize].add_user(&instance.context);
        }
        for (index, &table) in (0..).zip(&instance.tables) {
            let table = &mut self.tables[table as usize];
            table.add_user(&instance.context, index);
            if let Some(word) = layout.key_shift(index) {
                instance.context.set(word, table.first_key.wrapping_sub(instance.first_key).into());
            }
        }
        self.allocate_functions(&instance);
        for (index, (ty, initial)) in (0..).zip(&declared.globals) {
            let Some(initial) = initial else { continue };
            let (context, word) = (instance.context.clone(), layout.global(index));
            context.set_value(word, ty.content, instance.evaluate(initial));
            instance.globals.push(push(&mut self.globals, GlobalData { ty: *ty, context, word }));
        }
        Ok(push(&mut self.instances, instance))
    }

    fn take_imports(&self, instance: &mut InstanceData, imports: &[Extern]) -> Result<()> {
        let (context, layout) = (&instance.context, &instance.module.source.layout);
        let mut function = 0;
        for &import in imports {
            match import {
                Extern::Func(Func(handle)) => {
                    context.set(layout.import(function), self.index(handle)? as u64);
                    function += 1;
                }
                Extern::Table(Table(handle)) => instance.tables.push(self.index(handle)? as u32),
                Extern::Memory(Memory(handle)) => instance.memory = Some(self.index(handle)? as u32),
                Extern::Global(Global(handle)) => {
                    let index = self.index(handle)?;
                    let GlobalData { ty, context: home, word } = &self.globals[index];
                    let own = layout.global(push(&mut instance.globals, index as u32));
                    match ty.mutable {
                        true => context.set(own, home.address(*word)),
                        false => context.set_value(own, ty.content, home.get_value(*word, ty.content)),
                    }
                }
            }
        }
        Ok(())
    }

    fn allocate_functions(&mut self, instance: &InstanceData) {
        let InstanceData { module, context, first_key, .. } = instance;
        let (declared, layout) = (&module.source.declarations, &module.source.layout);
        for (index, ty) in (0..).zip(&declared.types) {
            context.set(layout.signature(index), self.signature_number(ty).into());
        }
        let shift = (self.funcs().len() as u64).wrapping_sub(declared.imported_functions as u64);
        context.set(layout.reference_shift(), shift);
        let owner = self.instances.len() as u32;
        self.add_funcs((0..).zip(&declared.functions).skip(declared.imported_functions).map(|(index, &ty)| {
            let code = module.address(Symbol::Own(index)).expect("every function is compiled");
            FuncRecord {
                signature: context.get(layout.signature(ty)) as u32,
                key: first_key + key_within_instance(ty),
                code: code.expose_provenance() as u64,
                context: context.address(0),
                owner,
            }
        }));
    }

    fn apply_segments(&mut self, instance: usize, module: &Module) -> Result<(), Trap> {
        let declared = &module.source.declarations;
        for (index, segment) in (0..).zip(&declared.elements) {
            if let Mode::Active { target, offset } = &segment.mode {
                let operands = [self.instances[instance].evaluate(offset) as u32, 0, segment.contents.len() as u32];
                self.init_table(instance, *target, index, operands)?;
            }
            self.instances[instance].dropped_elements[index as usize] = !matches!(segment.mode, Mode::Passive);
        }
        for (index, segment) in (0..).zip(&declared.data) {
            if let Mode::Active { offset, .. } = &segment.mode {
                let operands = [self.instances[instance].evaluate(offset) as u32, 0, segment.contents.len() as u32];
                self.init_memory(instance, index, operands)?;
                self.instances[instance].dropped_data[index as usize] = true;
            }
        }
        Ok(())
    }
}
