//! Globals.

use super::context::Context;
use super::store::Handle;
use crate::{Error, GlobalType, Result, StoreView, Val, push};

/// A handle to a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(pub(crate) Handle);

/// The value lies in the context that defined it. A host's global has a context of its own.
pub(super) struct GlobalData {
    pub ty: GlobalType,
    pub context: Context,
    pub word: usize,
}

impl Global {
    /// Makes a global of this value's type.
    pub fn new<T>(store: &mut StoreView<T>, value: Val, mutable: bool) -> Result<Global> {
        let (objects, context) = (&mut store.objects, Context::new(value.ty().words()));
        objects.check_room(1)?;
        context.set_value(0, value.ty(), value.to_bits(value.ty(), objects)?);
        let ty = GlobalType { content: value.ty(), mutable };
        let index = push(&mut objects.globals, GlobalData { ty, context, word: 0 });
        Ok(Global(objects.handle(index)))
    }

    /// Its type.
    pub fn ty<T>(self, store: &StoreView<T>) -> Result<GlobalType> {
        Ok(self.find(store)?.ty)
    }

    /// Its value.
    pub fn get<T>(self, store: &StoreView<T>) -> Result<Val> {
        let global = self.find(store)?;
        Ok(Val::from_bits(global.ty.content, global.context.get_value(global.word, global.ty.content), &store.objects))
    }

    /// Changes its value, if it is mutable.
    pub fn set<T>(self, store: &mut StoreView<T>, value: Val) -> Result<()> {
        let global = self.find(store)?;
        if !global.ty.mutable {
            return Err(Error::Usage("the global is immutable".into()));
        }
        global.context.set_value(global.word, global.ty.content, value.to_bits(global.ty.content, &store.objects)?);
        Ok(())
    }

    fn find<T>(self, store: &StoreView<T>) -> Result<&GlobalData> {
        Ok(&store.objects.globals[store.objects.index(self.0)?])
    }
}
