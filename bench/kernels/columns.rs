// What every `reference.rs` includes. Each defines `COLUMNS` and `fill_columns`.

use std::ops::{Index, IndexMut};

/// Enough that the branch predictor cannot learn the data. A Zen 4 learns 16,384 rows, and part of 32,768.
const ROWS: usize = 1 << 16;

/// Gives each kernel the C signature, and names the columns that it takes.
macro_rules! export {
    ($($name:ident($($number:ident),*);)*) => {$(
        const _: () = {
            #[export_name = stringify!($name)]
            unsafe extern "C" fn entry(columns: *const *mut u8, rows: usize) -> i64 {
                $name(rows, $(column(columns, $number)),*)
            }
        };
    )*};
}

/// An array whose indexing is unchecked.
#[repr(transparent)]
struct Column<T>([T]);

impl<T> Column<T> {
    fn slice_mut(&mut self, length: usize) -> &mut [T] {
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr(), length) }
    }
}

impl<T> Index<usize> for Column<T> {
    type Output = T;

    fn index(&self, i: usize) -> &T {
        unsafe { &*self.0.as_ptr().add(i) }
    }
}

impl<T> IndexMut<usize> for Column<T> {
    fn index_mut(&mut self, i: usize) -> &mut T {
        unsafe { &mut *self.0.as_mut_ptr().add(i) }
    }
}

/// The bytes of a column. The extra cache lines keep equal rows of different columns out of one cache set.
const STRIDE: usize = 16 * ROWS + 7 * 64;

unsafe fn column<'a, T>(columns: *const *mut u8, number: usize) -> &'a mut Column<T> {
    &mut *(std::ptr::slice_from_raw_parts_mut(columns.add(number).read().cast::<T>(), STRIDE / size_of::<T>())
        as *mut _)
}

unsafe fn fill<T>(columns: *const *mut u8, number: usize, item: impl FnMut() -> T) {
    column(columns, number).0.fill_with(item)
}

/// The columns, the full number of rows, and the memory that holds every column.
#[repr(C)]
pub struct Data {
    columns: *const *mut u8,
    rows: usize,
    memory: *mut u8,
    size: usize,
}

#[no_mangle]
pub unsafe extern "C" fn make_data() -> Data {
    let size = COLUMNS * STRIDE;
    let memory = std::alloc::alloc_zeroed(std::alloc::Layout::from_size_align(size, 4096).unwrap());
    let columns = Vec::from_iter((0..COLUMNS).map(|number| memory.add(number * STRIDE))).leak().as_ptr();
    let mut state = 88172645463325252u64;
    fill_columns(columns, || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state >> 8
    });
    Data { columns, rows: ROWS, memory, size }
}
