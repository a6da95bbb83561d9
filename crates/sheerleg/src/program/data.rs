//! The memory of a program's data objects.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use super::Hosts;
use crate::{DataId, Error, Image, Linker, Module, Pointee};

/// Where each data object of a module lies.
pub(super) struct Storage(Vec<Place>);

/// An address, and its layout if it was allocated here.
struct Place(usize, Option<Layout>);

impl Storage {
    /// Allocates each object or finds it among the host's, and tells the linker.
    pub fn new(module: &Module, hosts: &Hosts, linker: &mut Linker) -> Result<Self, Error> {
        let mut places = Vec::new();
        for (id, declared) in module.data_objects() {
            let place = match declared.contents() {
                None => Place(hosts.resolve_data(declared.name())?, None),
                Some(data) => {
                    let layout = Layout::from_size_align(data.bytes.len().max(1), data.align as usize);
                    let layout = layout.expect("the module checked the size and alignment");
                    // SAFETY: the size is not zero.
                    let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
                    let error = std::io::ErrorKind::OutOfMemory.into();
                    let start = start.ok_or(Error::System { action: "allocate a data object", error })?;
                    Place(start.as_ptr().expose_provenance(), Some(layout))
                }
            };
            linker.define_data(id, place.start())?;
            places.push(place);
        }
        Ok(Storage(places))
    }

    /// Gives each object its contents. The image must be runnable, and none of its code may have run.
    pub fn initialize(&mut self, module: &Module, image: &Image) {
        let address_of = |pointee| match pointee {
            Pointee::Function(id) => image.address(id).expect("every function was linked").expose_provenance() as u64,
            Pointee::Data(id) => self.0[id.index()].0 as u64,
        };
        for ((_, declared), place) in module.data_objects().zip(&self.0) {
            if let Some(data) = declared.contents() {
                // SAFETY: `new` allocated this many bytes for the same module, and nothing else uses them yet.
                data.initialize(unsafe { std::slice::from_raw_parts_mut(place.start(), data.bytes.len()) }, address_of);
            }
        }
    }

    pub fn address(&self, id: DataId) -> Option<*mut u8> {
        self.0.get(id.index()).map(Place::start)
    }
}

impl Place {
    fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if let Some(layout) = self.1 {
            // SAFETY: it was allocated with this layout, and the code that used it is being dropped too.
            unsafe { alloc::dealloc(self.start(), layout) };
        }
    }
}
