//! An open file's position, size, flags and storage.

use std::num::NonZeroU64;

use rustix::fs::{self, Advice, FallocateFlags, OFlags, SeekFrom};

use super::Guest;
use super::abi::{FdFlags, case};
use super::descriptor::{Descriptor, Fd};
use super::error::{Errno, Result};

pub fn fd_seek(guest: &mut Guest, fd: Fd, offset: i64, whence: u32) -> Result<u64> {
    let targets = [SeekFrom::Start(offset as u64), SeekFrom::Current(offset), SeekFrom::End(offset)];
    let target = case("whence", &targets, whence)?;
    match guest.wasi.descriptors.get(fd)? {
        Descriptor::File(file) => Ok(fs::seek(&file.host, target)?),
        Descriptor::Stream(_) => Err(Errno::SPIPE.into()),
        Descriptor::Directory(_) => Err(Errno::BADF.into()),
    }
}

pub fn fd_tell(guest: &mut Guest, fd: Fd) -> Result<u64> {
    const FROM_CURRENT: u32 = 1;
    fd_seek(guest, fd, 0, FROM_CURRENT)
}

pub fn fd_filestat_set_size(guest: &mut Guest, fd: Fd, size: u64) -> Result<()> {
    Ok(guest.wasi.descriptors.file(fd)?.host.set_len(size)?)
}

pub fn fd_allocate(guest: &mut Guest, fd: Fd, offset: u64, size: u64) -> Result<()> {
    Ok(fs::fallocate(&guest.wasi.descriptors.file(fd)?.host, FallocateFlags::empty(), offset, size)?)
}

pub fn fd_advise(guest: &mut Guest, fd: Fd, offset: u64, size: u64, advice: u32) -> Result<()> {
    use Advice::{DontNeed, NoReuse, Normal, Random, Sequential, WillNeed};
    let advice = case("advice", &[Normal, Sequential, Random, WillNeed, DontNeed, NoReuse], advice)?;
    Ok(fs::fadvise(&guest.wasi.descriptors.file(fd)?.host, offset, NonZeroU64::new(size), advice)?)
}

pub fn fd_sync(guest: &mut Guest, fd: Fd) -> Result<()> {
    Ok(guest.wasi.descriptors.file(fd)?.host.sync_all()?)
}

pub fn fd_datasync(guest: &mut Guest, fd: Fd) -> Result<()> {
    Ok(guest.wasi.descriptors.file(fd)?.host.sync_data()?)
}

pub fn fd_fdstat_set_flags(guest: &mut Guest, fd: Fd, flags: FdFlags) -> Result<()> {
    // Linux fixes the other flags when the file is opened.
    const CHANGEABLE: FdFlags = FdFlags::APPEND.union(FdFlags::NONBLOCK);
    let file = guest.wasi.descriptors.file(fd)?;
    if !(file.flags | CHANGEABLE).contains(flags) {
        return Err(Errno::INVAL.into());
    }
    fs::fcntl_setfl(&file.host, host_flags(flags))?;
    file.flags = (file.flags - CHANGEABLE) | flags;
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
