//! An open file's position, size, flags and storage.

use std::num::NonZeroU64;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{self, Advice, FallocateFlags, OFlags, SeekFrom};

use super::Guest;
use super::abi::{FdFlags, case};
use super::descriptor::{Descriptor, Fd};
use super::error::{Errno, Result};
use super::signals::without_signals;

pub fn fd_seek(guest: &mut Guest, fd: Fd, offset: i64, whence: u32) -> Result<u64> {
    let targets = [SeekFrom::Start(offset as u64), SeekFrom::Current(offset), SeekFrom::End(offset)];
    let target = case("whence", &targets, whence)?;
    match guest.wasi.descriptors.get(fd)? {
        Descriptor::File(file) => Ok(fs::seek(&file.host, target)?),
        Descriptor::Stream(stream) => stream.seek(target),
        Descriptor::Directory(_) => Err(Errno::BADF.into()),
    }
}

pub fn fd_tell(guest: &mut Guest, fd: Fd) -> Result<u64> {
    const FROM_CURRENT: u32 = 1;
    fd_seek(guest, fd, 0, FROM_CURRENT)
}

pub fn fd_filestat_set_size(guest: &mut Guest, fd: Fd, size: u64) -> Result<()> {
    let host = &guest.wasi.descriptors.file(fd)?.host;
    Ok(without_signals(|| host.set_len(size), |result| result.is_ok())?)
}

pub fn fd_allocate(guest: &mut Guest, fd: Fd, offset: u64, size: u64) -> Result<()> {
    let host = &guest.wasi.descriptors.file(fd)?.host;
    Ok(without_signals(|| fs::fallocate(host, FallocateFlags::empty(), offset, size), |result| result.is_ok())?)
}

pub fn fd_advise(guest: &mut Guest, fd: Fd, offset: u64, size: u64, advice: u32) -> Result<()> {
    use Advice::{DontNeed, NoReuse, Normal, Random, Sequential, WillNeed};
    let advice = case("advice", &[Normal, Sequential, Random, WillNeed, DontNeed, NoReuse], advice)?;
    let (host, offset) = guest.wasi.descriptors.get(fd)?.locate(offset)?;
    Ok(fs::fadvise(host, offset, NonZeroU64::new(size), advice)?)
}

pub fn fd_sync(guest: &mut Guest, fd: Fd) -> Result<()> {
    sync(guest, fd, |host| fs::fsync(host))
}

pub fn fd_datasync(guest: &mut Guest, fd: Fd) -> Result<()> {
    sync(guest, fd, |host| fs::fdatasync(host))
}

fn sync(guest: &Guest, fd: Fd, flush: fn(BorrowedFd) -> rustix::io::Result<()>) -> Result<()> {
    guest.interrupt.retry(|| {
        Ok(match guest.wasi.descriptors.get(fd)? {
            Descriptor::Stream(stream) => flush(stream.host().ok_or(Errno::INVAL)?),
            Descriptor::File(file) => flush(file.host.as_fd()),
            // A preopened folder is held through `O_PATH`, which cannot be synced.
            Descriptor::Directory(directory) => flush(directory.host.open(".")?.as_fd()),
        }?)
    })
}

pub fn fd_fdstat_set_flags(guest: &mut Guest, fd: Fd, flags: FdFlags) -> Result<()> {
    let file = match guest.wasi.descriptors.get_mut(fd)? {
        Descriptor::Stream(stream) => return stream.set_flags(flags),
        Descriptor::File(file) => file,
        Descriptor::Directory(_) => return Err(Errno::BADF.into()),
    };
    if !(file.flags | FdFlags::CHANGEABLE).contains(flags) {
        return Err(Errno::INVAL.into());
    }
    fs::fcntl_setfl(&file.host, host_flags(flags))?;
    file.flags = (file.flags - FdFlags::CHANGEABLE) | flags;
    Ok(())
}

pub fn host_flags(flags: FdFlags) -> OFlags {
    [
        (FdFlags::APPEND, OFlags::APPEND),
        (FdFlags::NONBLOCK, OFlags::NONBLOCK),
        (FdFlags::DSYNC, OFlags::DSYNC),
        (FdFlags::RSYNC, OFlags::RSYNC),
        (FdFlags::SYNC, OFlags::SYNC),
    ]
    .into_iter()
    .filter_map(|(guest, host)| flags.contains(guest).then_some(host))
    .collect()
}
