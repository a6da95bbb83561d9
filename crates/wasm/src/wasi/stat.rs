//! The attributes of descriptors and files.

use std::time::{Duration, UNIX_EPOCH};

use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::{Metadata, MetadataExt};
use cap_std::io_lifetimes::AsFilelike;
use cap_std::time::SystemTime;
use fs_set_times::SetTimes;

use super::Guest;
use super::abi::{FdFlags, FileType, LookupFlags, Rights, TimeFlags, timestamp};
use super::descriptor::{Descriptor, Directory, Fd};
use super::error::{Errno, Result};
use super::memory::Span;

/// Device, inode, type, link count, size, and the times of access, modification and status change.
type Filestat = [u64; 8];

/// Returns an `fdstat`: type and flags, rights, and the rights that pass to what is opened through it.
/// The rights are those that Wasmtime reports.
pub fn fd_fdstat_get(guest: &mut Guest, fd: Fd) -> Result<[u64; 3]> {
    let fdstat = |kind: FileType, flags: FdFlags, rights: Rights, inheriting: Rights| {
        [kind as u64 | u64::from(flags.bits()) << 16, rights.bits(), inheriting.bits()]
    };
    Ok(match guest.wasi.descriptors.get(fd)? {
        Descriptor::Stream(stream) => fdstat(stream.file_type(), stream.flags(), stream.rights(), stream.rights()),
        Descriptor::File(file) => {
            let mut rights = (Rights::all() - Rights::FD_READ - Rights::FD_WRITE) | file.access;
            rights.set(Rights::FD_READDIR, file.access.contains(Rights::FD_READ));
            fdstat(file.host.metadata()?.file_type().into(), file.flags, rights, rights)
        }
        Descriptor::Directory(Directory { preopened_as: Some(_), .. }) => {
            let inheriting =
                Rights::all() - Rights::PATH_FILESTAT_SET_SIZE - Rights::SOCK_SHUTDOWN - Rights::SOCK_ACCEPT;
            // Those below `PATH_CREATE_DIRECTORY` concern a file's contents.
            let on_contents = Rights::from_bits_retain(Rights::PATH_CREATE_DIRECTORY.bits() - 1);
            let rights = inheriting - on_contents - Rights::FD_FILESTAT_SET_SIZE - Rights::POLL_FD_READWRITE;
            fdstat(FileType::Directory, FdFlags::empty(), rights, inheriting)
        }
        Descriptor::Directory(_) => {
            let inheriting =
                Rights::all() - Rights::FD_FILESTAT_SET_SIZE - Rights::PATH_FILESTAT_SET_SIZE - Rights::FD_SEEK;
            fdstat(FileType::Directory, FdFlags::empty(), inheriting - Rights::FD_WRITE, inheriting - Rights::FD_WRITE)
        }
    })
}

/// Rights are not kept, so dropping one cannot be promised.
pub fn fd_fdstat_set_rights(guest: &mut Guest, fd: Fd, _: Rights, _inheriting: Rights) -> Result<()> {
    Err(match guest.wasi.descriptors.get(fd)? {
        Descriptor::Stream(_) => Errno::BADF.into(),
        _ => Errno::NOTSUP.into(),
    })
}

pub fn fd_filestat_get(guest: &mut Guest, fd: Fd) -> Result<Filestat> {
    Ok(match guest.wasi.descriptors.get(fd)? {
        Descriptor::Stream(stream) => match stream.input_file() {
            Ok((host, origin)) => {
                let [device, inode, kind, links, size, accessed, modified, changed] =
                    filestat(&Metadata::from_file(&host.as_filelike_view())?);
                [device, inode, kind, links, size.saturating_sub(origin), accessed, modified, changed]
            }
            Err(_) => [0, 0, stream.file_type() as u64, 0, 0, 0, 0, 0],
        },
        Descriptor::File(file) => filestat(&file.host.metadata()?),
        Descriptor::Directory(directory) => filestat(&directory.host.dir_metadata()?),
    })
}

pub fn path_filestat_get(guest: &mut Guest, fd: Fd, lookup: LookupFlags, path: Span) -> Result<Filestat> {
    let (dir, path) = guest.place(fd, path)?;
    // Such an ending asks for a directory, through any link. `symlink_metadata` would overlook it.
    let follow = lookup.contains(LookupFlags::FOLLOW) || path.ends_with('/') || path.ends_with("/.");
    Ok(filestat(&if follow { dir.metadata(path) } else { dir.symlink_metadata(path) }?))
}

fn filestat(host: &Metadata) -> Filestat {
    [
        host.dev(),
        host.ino(),
        FileType::from(host.file_type()) as u64,
        host.nlink(),
        host.len(),
        timestamp(host.atime(), host.atime_nsec()),
        timestamp(host.mtime(), host.mtime_nsec()),
        timestamp(host.ctime(), host.ctime_nsec()),
    ]
}

pub fn fd_filestat_set_times(guest: &mut Guest, fd: Fd, accessed: u64, modified: u64, flags: TimeFlags) -> Result<()> {
    let [accessed, modified] = new_times(accessed, modified, flags)?;
    Ok(match guest.wasi.descriptors.get(fd)? {
        Descriptor::Stream(_) => return Err(Errno::BADF.into()),
        Descriptor::File(file) => {
            file.host.set_times(accessed.map(SystemTimeSpec::into_std), modified.map(SystemTimeSpec::into_std))
        }
        // By path, because a preopened folder is held through `O_PATH`.
        Descriptor::Directory(directory) => DirExt::set_symlink_times(&directory.host, ".", accessed, modified),
    }?)
}

pub fn path_filestat_set_times(
    guest: &mut Guest,
    fd: Fd,
    lookup: LookupFlags,
    path: Span,
    accessed: u64,
    modified: u64,
    flags: TimeFlags,
) -> Result<()> {
    let [accessed, modified] = new_times(accessed, modified, flags)?;
    let (dir, path) = guest.place(fd, path)?;
    let set = if lookup.contains(LookupFlags::FOLLOW) { DirExt::set_times } else { DirExt::set_symlink_times };
    Ok(set(dir, path, accessed, modified)?)
}

fn new_times(accessed: u64, modified: u64, flags: TimeFlags) -> Result<[Option<SystemTimeSpec>; 2]> {
    let choose = |time, given, now| match (flags.contains(given), flags.contains(now)) {
        (true, true) => Err(Errno::INVAL),
        (true, false) => Ok(Some(SystemTime::from_std(UNIX_EPOCH + Duration::from_nanos(time)).into())),
        (false, true) => Ok(Some(SystemTimeSpec::SymbolicNow)),
        (false, false) => Ok(None),
    };
    Ok([
        choose(accessed, TimeFlags::ACCESSED, TimeFlags::ACCESSED_NOW)?,
        choose(modified, TimeFlags::MODIFIED, TimeFlags::MODIFIED_NOW)?,
    ])
}
