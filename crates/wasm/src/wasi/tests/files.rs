//! Opening, reading, writing and describing files.

use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn opening_fails_with_the_cause() {
    let mut guest = Guest::new();
    let file = guest.open("file", 0, READ, 0);
    check! {
        guest.path_open(ROOT, 0, "missing", 0, READ, 0, 0, OUT) => NOENT;
        guest.path_open(ROOT, 0, "", 0, READ, 0, 0, OUT) => NOENT;
        guest.path_open(ROOT, 0, "missing/new", CREATE, WRITE, 0, 0, OUT) => NOENT;
        guest.path_open(ROOT, 0, "file", CREATE | EXCLUSIVE, WRITE, 0, 0, OUT) => EXIST;
        guest.path_open(ROOT, 0, "file", DIRECTORY, READ, 0, 0, OUT) => NOTDIR;
        guest.path_open(ROOT, 0, "file/", 0, READ, 0, 0, OUT) => NOTDIR;
        guest.path_open(ROOT, 0, "file/below", 0, READ, 0, 0, OUT) => NOTDIR;
        guest.path_open(ROOT, 0, "new/", CREATE, WRITE, 0, 0, OUT) => ISDIR;
        guest.path_open(ROOT, 0, "dir", 0, WRITE, 0, 0, OUT) => ISDIR;
        guest.path_open(ROOT, 0, "dir", DIRECTORY, READ | WRITE, 0, 0, OUT) => ISDIR;
        guest.path_open(ROOT, 0, "new", CREATE | DIRECTORY, READ, 0, 0, OUT) => INVAL;
        guest.path_open(ROOT, 0, "file\0", 0, READ, 0, 0, OUT) => INVAL;
        guest.path_open(ROOT, 0, "n".repeat(256).as_str(), CREATE, WRITE, 0, 0, OUT) => NAMETOOLONG;
        guest.path_open(ROOT, 0, guest.place(b"\xff"), 1, 0, READ, 0, 0, OUT) => ILSEQ;
        guest.path_open(file, 0, "file", 0, READ, 0, 0, OUT) => NOTDIR;
        guest.path_open(1, 0, "file", 0, READ, 0, 0, OUT) => BADF;
        guest.path_open(CLOSED, 0, "file", 0, READ, 0, 0, OUT) => BADF;
    }
}

#[test]
fn creating_keeps_and_truncating_empties() {
    let mut guest = Guest::new();
    let new = guest.open("dir/né", CREATE | EXCLUSIVE, WRITE, 0);
    let old = guest.open("file", CREATE, WRITE, 0);
    check! {
        guest.fd_write(new, ["fresh"], OUT);
        guest.fd_write(old, ["ab"], OUT);
    }
    assert_eq!([guest.contents("dir/né"), guest.contents("file")], ["fresh", "ab23456789"]);
    guest.open("file", TRUNCATE, WRITE, 0);
    assert_eq!(guest.contents("file"), "");
}

#[test]
fn a_descriptor_moves_data_only_as_opened() {
    let mut guest = Guest::new();
    let (reader, writer) = (guest.open("file", 0, READ, 0), guest.open("file", 0, WRITE, 0));
    for fd in [writer, ROOT, CLOSED] {
        check! {
            guest.fd_read(fd, [(BUFFER, 1)], OUT) => BADF;
            guest.fd_pread(fd, [(BUFFER, 1)], 0, OUT) => BADF;
        }
    }
    for fd in [reader, ROOT, CLOSED] {
        check! {
            guest.fd_write(fd, ["x"], OUT) => BADF;
            guest.fd_pwrite(fd, ["x"], 0, OUT) => BADF;
        }
    }
    check! { guest.fd_filestat_set_size(reader, 0) => INVAL; }
    assert_eq!(guest.contents("file"), "0123456789");
}

#[test]
fn every_buffer_is_used_in_order() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ | WRITE, 0);
    check! { guest.fd_read(fd, [(BUFFER + 4, 3), (END + 1, 0), (BUFFER, 4)], OUT); }
    assert_eq!(guest.received(), "3456012");
    check! { guest.fd_write(fd, ["ab", "", "cd"], OUT); }
    assert_eq!((guest.u32(OUT), guest.contents("file").as_str()), (4, "0123456abcd"));
}

#[test]
fn overlapping_buffers_give_a_short_read() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ, 0);
    check! { guest.fd_read(fd, [(BUFFER, 4), (BUFFER - 2, 4)], OUT); }
    assert_eq!(guest.received(), "0123");
}

#[test]
fn seeking_and_positioned_transfers() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ | WRITE, 0);
    for (offset, whence, position) in [(4, 0, 4), (-1, 1, 3), (2, 2, 12), (-2, 2, 8)] {
        check! { guest.fd_seek(fd, offset, whence, OUT); }
        assert_eq!(guest.u64(OUT), position);
    }
    check! {
        guest.fd_seek(fd, -1, 0, OUT) => INVAL;
        guest.fd_seek(fd, -9, 1, OUT) => INVAL;
        guest.fd_seek(ROOT, 0, 0, OUT) => BADF;
        guest.fd_tell(ROOT, OUT) => BADF;
        guest.fd_pwrite(fd, ["!"], 11, OUT);
        guest.fd_pread(fd, [(BUFFER, 3)], 1, OUT);
    }
    assert_eq!(guest.received(), "123");
    for rest in ["89\0!", ""] {
        check! { guest.fd_read(fd, [(BUFFER, 99)], OUT); }
        assert_eq!(guest.received(), rest);
    }
    check! { guest.fd_tell(fd, OUT); }
    assert_eq!(guest.u64(OUT), 12);
}

#[test]
fn appending_ignores_the_position_until_it_is_switched_off() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, WRITE, APPEND);
    check! {
        guest.fd_tell(fd, OUT + 8);
        guest.fd_write(fd, ["a"], OUT);
        guest.fd_tell(fd, OUT + 16);
        guest.fd_pwrite(fd, ["b"], 0, OUT);
        guest.fd_fdstat_set_flags(fd, NONBLOCK);
        guest.fd_seek(fd, 0, 0, OUT);
        guest.fd_write(fd, ["c"], OUT);
        guest.fd_fdstat_set_flags(fd, SYNC) => INVAL;
        guest.fd_fdstat_get(fd, BUFFER);
    }
    assert_eq!(guest.words(OUT + 8), [0, 11]);
    assert_eq!(guest.contents("file"), "c123456789ab");
    assert_eq!(guest.u32(BUFFER), IS_FILE | NONBLOCK << 16);
}

#[test]
fn a_synchronous_file_stays_so() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, WRITE, SYNC);
    check! {
        guest.fd_fdstat_set_flags(fd, SYNC | NONBLOCK);
        guest.fd_fdstat_set_flags(fd, APPEND);
        guest.fd_fdstat_get(fd, OUT);
    }
    assert_eq!(guest.u32(OUT), IS_FILE | (SYNC | APPEND) << 16);
}

#[test]
fn descriptors_report_their_type_and_rights() {
    let mut guest = Guest::new();
    for (fd, fdstat) in [
        (0, [0, READ, READ]),
        (2, [0, WRITE, WRITE]),
        (ROOT, [IS_DIRECTORY, 0x7b7_fe00, 0xff7_ffff]),
        (guest.open("dir", DIRECTORY, READ, 0), [IS_DIRECTORY, 0x3fb7_ffbb, 0x3fb7_ffbb]),
        (guest.open("file", 0, 0, 0), [IS_FILE, 0x3fff_ffbf, 0x3fff_ffbf]),
        (guest.open("file", 0, WRITE, APPEND), [IS_FILE | APPEND << 16, 0x3fff_bffd, 0x3fff_bffd]),
        (guest.open("file", CREATE, READ, 0), [IS_FILE, 0x3fff_ffff, 0x3fff_ffff]),
    ] {
        check! { guest.fd_fdstat_get(fd, OUT); }
        assert_eq!(guest.words(OUT), fdstat, "descriptor {fd}");
    }
    check! {
        guest.fd_fdstat_get(CLOSED, OUT) => BADF;
        guest.fd_fdstat_set_rights(ROOT, 0, 0) => NOTSUP;
        guest.fd_fdstat_set_rights(CLOSED, 0, 0) => BADF;
    }
}

#[test]
fn filestat_is_the_hosts() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ, 0);
    check! {
        guest.fd_filestat_set_times(fd, 1_000_000_007, 2_000_000_009, 1 | 4);
        guest.fd_filestat_get(fd, OUT);
        guest.path_filestat_get(ROOT, 0, "dir/../file", BUFFER);
        guest.fd_filestat_get(CLOSED, OUT) => BADF;
        guest.path_filestat_get(ROOT, 0, "missing", OUT) => NOENT;
        guest.path_filestat_get(ROOT, 0, "file/", OUT) => NOTDIR;
        guest.path_filestat_get(fd, 0, "file", OUT) => BADF;
    }
    let host = guest.host("file").metadata().unwrap();
    let changed = (host.ctime() * 1_000_000_000 + host.ctime_nsec()) as u64;
    assert_eq!(guest.words::<8>(OUT), guest.words(BUFFER));
    assert_eq!(guest.words(OUT + 16), [IS_FILE, 1, 10, 1_000_000_007, 2_000_000_009, changed]);
    assert_eq!(guest.words(OUT), [host.dev(), host.ino()]);
}

#[test]
fn each_time_is_given_now_or_left() {
    let mut guest = Guest::new();
    let times = |guest: &Guest, path| guest.host(path).metadata().map(|host| (host.atime(), host.mtime())).unwrap();
    check! {
        guest.path_filestat_set_times(ROOT, FOLLOW, "file", 5e9 as u64, 6e9 as u64, 1 | 4);
        guest.path_filestat_set_times(ROOT, 0, "file", 0, 7e9 as u64, 4);
        guest.fd_filestat_set_times(ROOT, 8e9 as u64, 9e9 as u64, 1 | 4);
        guest.fd_filestat_set_times(ROOT, 0, 0, 1 | 2) => INVAL;
        guest.fd_filestat_set_times(CLOSED, 0, 0, 1) => BADF;
        guest.path_filestat_set_times(ROOT, 0, "file", 0, 0, 4 | 8) => INVAL;
        guest.path_filestat_set_times(ROOT, 0, "missing", 0, 0, 1) => NOENT;
    }
    assert_eq!([times(&guest, "file"), times(&guest, ".")], [(5, 7), (8, 9)]);
    check! { guest.path_filestat_set_times(ROOT, 0, "file", 0, 0, 8); }
    assert!(matches!(times(&guest, "file"), (5, 1_000_000_000..)));
}

#[test]
fn files_and_folders_can_be_synced() {
    let mut guest = Guest::with(Wasi::builder().stdout(tempfile::tempfile().unwrap()));
    let (file, folder) = (guest.open("file", 0, READ, 0), guest.open("dir", DIRECTORY, READ, 0));
    for (fd, errno) in [(file, 0), (folder, 0), (ROOT, 0), (1, 0), (2, INVAL), (CLOSED, BADF)] {
        check! {
            guest.fd_sync(fd) => errno;
            guest.fd_datasync(fd) => errno;
        }
    }
}

#[test]
fn sizing_needs_a_file() {
    let mut guest = Guest::new();
    let file = guest.open("file", 0, WRITE, 0);
    for (fd, errno) in [(file, 0), (ROOT, BADF), (1, BADF), (CLOSED, BADF)] {
        check! {
            guest.fd_filestat_set_size(fd, 3) => errno;
            guest.fd_filestat_set_size(fd, 4) => errno;
            guest.fd_advise(fd, 0, 0, 5) => if fd == 1 { SPIPE } else { errno };
        }
    }
    check! {
        guest.fd_filestat_set_size(file, -1) => INVAL;
    }
    assert_eq!(guest.contents("file"), "012\0");
}

#[test]
fn allocating_only_grows() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, WRITE, 0);
    check! {
        guest.fd_allocate(fd, 8, 4);
        guest.fd_allocate(fd, 0, 1);
        guest.fd_allocate(ROOT, 0, 1) => BADF;
    }
    assert_eq!(guest.contents("file"), "0123456789\0\0");
}

#[test]
fn closing_and_renumbering_free_a_number() {
    let mut guest = Guest::new();
    assert_eq!(["file", "dir/inner", "file"].map(|path| guest.open(path, 0, READ, 0)), [4, 5, 6]);
    check! {
        guest.fd_renumber(5, CLOSED) => BADF;
        guest.fd_renumber(CLOSED, 5) => BADF;
        guest.fd_renumber(CLOSED, CLOSED) => BADF;
        guest.fd_renumber(5, 5);
        guest.fd_renumber(5, 0);
        guest.fd_close(5) => BADF;
        guest.fd_close(4);
        guest.fd_close(4) => BADF;
        guest.fd_read(0, [(BUFFER, 99)], OUT);
    }
    assert_eq!(guest.received(), "inner");
    assert_eq!([(); 3].map(|()| guest.open("file", 0, READ, 0)), [5, 4, 7]);
}

#[test]
fn a_transfer_of_several_parts_is_whole() {
    const SIZE: u64 = 20_000_003;
    let mut guest = Guest::new();
    let (fd, text) = (guest.open("long", CREATE, READ | WRITE, 0), "0123456789abcdefghijk".repeat(1 << 20));
    let text = &text.as_bytes()[..SIZE as usize];
    guest.memory.extend_from_slice(text);
    guest.memory.extend_from_slice(&vec![0; SIZE as usize + 9]);
    check! { guest.fd_pwrite(fd, [(END, 5), (END + 5, SIZE - 7), (END + SIZE - 2, 2)], 0, OUT); }
    assert_eq!(guest.u32(OUT), SIZE);
    check! { guest.fd_read(fd, [(END + SIZE, SIZE + 9)], OUT); }
    assert!(guest.u32(OUT) == SIZE && guest.memory[(END + SIZE) as usize..].starts_with(text));
}
