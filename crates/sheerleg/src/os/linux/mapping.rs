//! Pages of address space.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::{self, NonNull};

use libc::c_int;

use super::check;
use crate::Error;
use crate::os::Protection;

/// Pages that are unmapped when this is dropped.
#[derive(Debug)]
pub(crate) struct Mapping {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: a mapping belongs to the process, and this type never reads or writes it.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Private pages of zeros, which take no memory until they are touched.
    pub fn new(len: usize, protection: Protection) -> Result<Self, Error> {
        Self::map(len, protection, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
    }

    /// Inaccessible pages that start at a multiple of `alignment`, which is itself one of the page size.
    pub fn aligned(len: usize, alignment: usize) -> Result<Self, Error> {
        let whole = ManuallyDrop::new(Self::new(len + alignment, Protection::None)?);
        let skipped = whole.start().addr().wrapping_neg() % alignment;
        // SAFETY: the parts lie within the whole, and each is then the only owner of its pages.
        let part = |offset: usize, len: usize| Mapping { start: unsafe { whole.start.add(offset) }, len };
        drop(((skipped > 0).then(|| part(0, skipped)), part(skipped + len, alignment - skipped)));
        Ok(part(skipped, len))
    }

    /// The same pages twice: writable, and executable. Only the first view can ever write to them, and a forked child
    /// does not inherit it, so there it must not be dropped.
    pub fn two_views(len: usize) -> Result<(Self, Self), Error> {
        let action = "make shared memory";
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: this only writes to `limit`.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        // Passing the limit on files would end the process with a signal.
        if limit.rlim_cur < len as u64 {
            return Err(Error::System { action, error: std::io::ErrorKind::FileTooLarge.into() });
        }
        // SAFETY: the name is a C string.
        let descriptor =
            unsafe { libc::memfd_create(c"sheerleg-code".as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING) };
        check(descriptor >= 0, action)?;
        // SAFETY: the descriptor is open, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(len as u64).map_err(|error| Error::System { action, error })?;
        let view = |protection| Self::map(len, protection, libc::MAP_SHARED | libc::MAP_POPULATE, file.as_raw_fd());
        let writable = view(Protection::Write)?;
        check(writable.advise(0..len, libc::MADV_DONTFORK), action)?;
        let seals = libc::F_SEAL_FUTURE_WRITE | libc::F_SEAL_SHRINK;
        // SAFETY: the descriptor is open, and this command takes a number.
        check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, seals) } == 0, action)?;
        Ok((writable, view(Protection::Execute)?))
    }

    fn map(len: usize, protection: Protection, flags: c_int, descriptor: c_int) -> Result<Self, Error> {
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, bits(protection), flags, descriptor, 0) };
        Ok(Mapping { start: mapped(start)?, len })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Changes the length. To grow, the pages may move.
    pub fn resize(&mut self, len: usize) -> Result<(), Error> {
        // SAFETY: the pages are this mapping's own, and it is borrowed exclusively.
        self.start = mapped(unsafe { libc::mremap(self.start().cast(), self.len, len, libc::MREMAP_MAYMOVE) })?;
        self.len = len;
        Ok(())
    }

    pub fn protect(&self, range: Range<usize>, protection: Protection) -> Result<(), Error> {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the pages are this mapping's own.
        let status = unsafe { libc::mprotect(self.start().add(range.start).cast(), range.len(), bits(protection)) };
        check(status == 0, "change the protection of memory")
    }

    /// Gives private pages back to the system, unless they are locked. They are zero when they are next touched.
    #[cold]
    pub fn discard(&self, range: Range<usize>) {
        self.advise(range, libc::MADV_DONTNEED);
    }

    /// Keeps one touch from taking megabytes. A kernel that refuses has no huge pages.
    pub fn refuse_huge_pages(&self) {
        self.advise(0..self.len, libc::MADV_NOHUGEPAGE);
    }

    fn advise(&self, range: Range<usize>, advice: c_int) -> bool {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the pages are this mapping's own.
        unsafe { libc::madvise(self.start().add(range.start).cast(), range.len(), advice) == 0 }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's own, and whatever refers to them keeps it alive.
        unsafe { libc::munmap(self.start().cast(), self.len) };
    }
}

fn mapped(start: *mut libc::c_void) -> Result<NonNull<u8>, Error> {
    check(start != libc::MAP_FAILED, "map memory")?;
    Ok(NonNull::new(start.cast()).expect("the kernel never chooses address zero"))
}

fn bits(protection: Protection) -> c_int {
    match protection {
        Protection::None => libc::PROT_NONE,
        Protection::Write => libc::PROT_READ | libc::PROT_WRITE,
        Protection::Execute => libc::PROT_READ | libc::PROT_EXEC,
    }
}
