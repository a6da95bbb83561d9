//! No path leaves its folder. Everything here stays within the test's own temporary directory.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn no_call_reaches_outside() {
    let mut guest = Guest::new();
    let outside = guest.outside.path().to_owned();
    fs::write(outside.join("other"), "untouched").unwrap();
    symlink(&outside, guest.host("absolute")).unwrap();
    check! { guest.path_symlink("..", ROOT, "up"); }

    for way_out in ["..", "dir/../..", "up", "absolute", outside.to_str().unwrap()] {
        let (old, new) = (format!("{way_out}/other"), format!("{way_out}/new"));
        let (old, new) = (old.as_str(), new.as_str());
        check! {
            guest.path_open(ROOT, FOLLOW, way_out, DIRECTORY, READ, 0, 0, OUT) => PERM;
            guest.path_open(ROOT, FOLLOW, old, TRUNCATE, WRITE, 0, 0, OUT) => PERM;
            guest.path_open(ROOT, 0, new, CREATE, WRITE, 0, 0, OUT) => PERM;
            guest.path_filestat_get(ROOT, FOLLOW, way_out, OUT) => PERM;
            guest.path_filestat_get(ROOT, 0, format!("{way_out}/").as_str(), OUT) => PERM;
            guest.path_filestat_get(ROOT, 0, old, OUT) => PERM;
            guest.path_filestat_set_times(ROOT, FOLLOW, way_out, 0, 0, 4) => PERM;
            guest.path_filestat_set_times(ROOT, 0, format!("{way_out}/").as_str(), 0, 0, 4) => PERM;
            guest.path_filestat_set_times(ROOT, 0, old, 0, 0, 4) => PERM;
            guest.path_create_directory(ROOT, new) => PERM;
            guest.path_remove_directory(ROOT, old) => PERM;
            guest.path_unlink_file(ROOT, old) => PERM;
            guest.path_rename(ROOT, old, ROOT, "taken") => PERM;
            guest.path_rename(ROOT, "file", ROOT, new) => PERM;
            guest.path_link(ROOT, 0, old, ROOT, "taken") => PERM;
            guest.path_link(ROOT, 0, "file", ROOT, new) => PERM;
            guest.path_symlink("file", ROOT, new) => PERM;
            guest.path_readlink(ROOT, old, BUFFER, 99, OUT) => PERM;
        }
    }
    check! {
        guest.path_symlink("../new", ROOT, "trapdoor");
        guest.path_open(ROOT, FOLLOW, "trapdoor", CREATE, WRITE, 0, 0, OUT) => PERM;
        guest.path_open(ROOT, 0, "../root/file", 0, READ, 0, 0, OUT) => PERM;
        guest.path_symlink(outside.to_str().unwrap(), ROOT, "new") => PERM;
        guest.path_readlink(ROOT, "absolute", BUFFER, 99, OUT) => PERM;
    }
    assert_eq!(fs::read_to_string(outside.join("other")).unwrap(), "untouched");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 2);
}

#[test]
fn an_opened_directory_is_a_root_too() {
    let mut guest = Guest::new();
    let dir = guest.open("dir", DIRECTORY, READ, 0);
    check! {
        guest.path_open(dir, 0, "./inner", 0, READ, 0, 0, OUT);
        guest.path_open(dir, 0, "../file", 0, READ, 0, 0, OUT) => PERM;
    }
}
