//! Preopened folders, listings, and creating, removing and renaming.

use super::*;

/// The cookie, inode, type and name of each whole entry that the last `fd_readdir` returned.
fn entries(guest: &Guest) -> Vec<(u64, u64, u64, String)> {
    let (mut entries, mut at, end) = (Vec::new(), BUFFER, BUFFER + guest.u32(OUT));
    while at + 24 <= end && at + 24 + guest.u32(at + 16) <= end {
        let name = guest.text(at + 24, guest.u32(at + 16));
        entries.push((guest.u64(at), guest.u64(at + 8), guest.u32(at + 20), name.to_owned()));
        at += 24 + name.len() as u64;
    }
    entries
}

#[test]
fn only_preopened_folders_have_names() {
    let mut guest = Guest::new();
    let opened = guest.open("dir", DIRECTORY, READ, 0);
    check! {
        guest.fd_prestat_get(ROOT, OUT);
        guest.fd_prestat_dir_name(ROOT, BUFFER, 6);
        guest.fd_prestat_dir_name(ROOT, BUFFER, 4) => NAMETOOLONG;
        guest.fd_prestat_dir_name(opened, BUFFER, 99) => NOTDIR;
        guest.fd_prestat_dir_name(CLOSED, BUFFER, 99) => BADF;
        guest.fd_prestat_get(opened, OUT) => BADF;
        guest.fd_prestat_get(0, OUT) => BADF;
    }
    assert_eq!((guest.u32(OUT), guest.text(BUFFER, guest.u32(OUT + 4))), (0, "/data"));
    check! {
        guest.fd_renumber(ROOT, opened);
        guest.fd_prestat_get(opened, OUT);
        guest.fd_close(opened);
    }
}

#[test]
fn a_listing_agrees_with_filestat() {
    let mut guest = Guest::new();
    check! { guest.fd_readdir(ROOT, BUFFER, 999, 0, OUT); }
    let mut names = Vec::new();
    for (position, (cookie, inode, kind, name)) in (1..).zip(entries(&guest)) {
        check! { guest.path_filestat_get(ROOT, 0, name.replace("..", ".").as_str(), OUT); }
        assert_eq!([cookie, inode, kind], [position, guest.u64(OUT + 8), guest.u64(OUT + 16)], "{name}");
        names.push(name);
    }
    names[2..].sort();
    assert_eq!(names, [".", "..", "dangling", "dir", "empty", "file", "link"]);
}

#[test]
fn a_listing_is_cut_at_the_buffer_and_resumes_at_a_cookie() {
    let mut guest = Guest::new();
    let (dir, file) = (guest.open("dir", 0, READ, 0), guest.open("file", 0, READ, 0));
    for (room, cookie, used) in [(999, 2, 29), (999, 0, 80), (30, 0, 30), (0, 0, 0), (999, 3, 0), (999, -1, 0)] {
        guest.memory.fill(0xff);
        check! { guest.fd_readdir(dir, BUFFER, room, cookie, OUT); }
        assert_eq!((guest.u32(OUT), guest.u64(BUFFER + used)), (used, u64::MAX));
    }
    check! {
        guest.fd_readdir(file, BUFFER, 999, 0, OUT) => BADF;
        guest.fd_readdir(CLOSED, BUFFER, 999, 0, OUT) => BADF;
    }
}

#[test]
fn removing_while_listing_misses_nothing() {
    let mut guest = Guest::new();
    (0..50).for_each(|index| fs::write(guest.host(&format!("empty/{index}")), "").unwrap());
    let dir = guest.open("empty", DIRECTORY, READ, 0);
    let mut cookie = 2;
    while {
        check! { guest.fd_readdir(dir, BUFFER, 100, cookie, OUT); }
        guest.u32(OUT) > 0
    } {
        for (next, _, _, name) in entries(&guest) {
            check! { guest.path_unlink_file(dir, name.as_str()); }
            cookie = next;
        }
    }
    check! { guest.fd_readdir(dir, BUFFER, 999, 0, OUT); }
    assert_eq!(entries(&guest).len(), 2);
}

#[test]
fn creating_and_removing() {
    let mut guest = Guest::new();
    check! {
        guest.path_create_directory(ROOT, "new/");
        guest.path_create_directory(ROOT, "new/sub");
        guest.path_create_directory(ROOT, "new") => EXIST;
        guest.path_create_directory(ROOT, "file") => EXIST;
        guest.path_create_directory(ROOT, "missing/sub") => NOENT;
        guest.path_create_directory(1, "other") => BADF;
        guest.path_remove_directory(ROOT, "new") => NOTEMPTY;
        guest.path_remove_directory(ROOT, "file") => NOTDIR;
        guest.path_remove_directory(ROOT, "missing") => NOENT;
        guest.path_remove_directory(ROOT, ".") => INVAL;
        guest.path_remove_directory(ROOT, "empty/.") => INVAL;
        guest.path_remove_directory(ROOT, "empty/");
        guest.path_unlink_file(ROOT, "dir") => ISDIR;
        guest.path_unlink_file(ROOT, "dir/") => ISDIR;
        guest.path_unlink_file(ROOT, "file/") => NOTDIR;
        guest.path_unlink_file(ROOT, "missing") => NOENT;
        guest.path_unlink_file(ROOT, "dir/inner");
    }
    assert_eq!(["new/sub", "empty", "dir/inner"].map(|path| guest.host(path).exists()), [true, false, false]);
}

#[test]
fn renaming() {
    let mut guest = Guest::new();
    let dir = guest.open("dir", DIRECTORY, READ, 0);
    check! {
        guest.path_rename(ROOT, "missing", ROOT, "new") => NOENT;
        guest.path_rename(ROOT, "file", ROOT, "empty") => ISDIR;
        guest.path_rename(ROOT, "empty", ROOT, "file") => NOTDIR;
        guest.path_rename(ROOT, "file/", ROOT, "new") => NOTDIR;
        guest.path_rename(ROOT, "file", ROOT, "dir/inner/") => NOTDIR;
        guest.path_rename(ROOT, "empty", ROOT, "dir") => NOTEMPTY;
        guest.path_rename(ROOT, "dir", ROOT, "dir/below") => INVAL;
        guest.path_rename(ROOT, "file", CLOSED, "new") => BADF;
        guest.path_rename(ROOT, "dir/", ROOT, "empty/");
        guest.path_rename(ROOT, "file", dir, "inner");
    }
    assert_eq!(guest.contents("empty/inner"), "0123456789");
    assert_eq!(["dir", "file"].map(|path| guest.host(path).exists()), [false, false]);
}
