//! Hard and symbolic links.

use super::*;

#[test]
fn a_hard_link_is_the_same_file() {
    let mut guest = Guest::new();
    check! {
        guest.path_link(ROOT, 0, "file", ROOT, "dir/twin");
        guest.path_link(ROOT, 0, "dangling", ROOT, "also-dangling");
        guest.path_link(ROOT, 0, "file", ROOT, "link") => EXIST;
        guest.path_link(ROOT, 0, "missing", ROOT, "new") => NOENT;
        guest.path_link(ROOT, 0, "file", ROOT, "new/") => NOENT;
        guest.path_link(ROOT, 0, "dir", ROOT, "new") => PERM;
        guest.path_link(ROOT, FOLLOW, "link", ROOT, "new") => INVAL;
        guest.path_link(ROOT, 0, "file", CLOSED, "new") => BADF;
        guest.path_filestat_get(ROOT, 0, "file", OUT);
        guest.path_filestat_get(ROOT, 0, "dir/twin", BUFFER);
    }
    assert_eq!(guest.words::<8>(OUT), guest.words(BUFFER));
    assert_eq!(guest.u64(OUT + 24), 2);
    assert!(guest.host("also-dangling").is_symlink());
}

#[test]
fn a_symbolic_link_reads_back() {
    let mut guest = Guest::new();
    check! {
        guest.path_symlink("../file", ROOT, "dir/up");
        guest.path_symlink("x", ROOT, "dangling") => EXIST;
        guest.path_symlink("x", ROOT, "new/") => NOENT;
        guest.path_symlink("x", ROOT, "dir/") => EXIST;
        guest.path_symlink("x", CLOSED, "new") => BADF;
        guest.path_readlink(ROOT, "file", BUFFER, 99, OUT) => INVAL;
        guest.path_readlink(ROOT, "missing", BUFFER, 99, OUT) => NOENT;
    }
    assert_eq!(guest.contents("dir/up"), "0123456789");
    for (room, target) in [(99, "../file"), (4, "../f"), (0, "")] {
        check! { guest.path_readlink(ROOT, "dir/up", BUFFER, room, OUT); }
        assert_eq!(guest.received(), target);
    }
}

#[test]
fn the_last_link_is_followed_only_on_request() {
    let mut guest = Guest::new();
    check! {
        guest.path_symlink("dir", ROOT, "alias");
        guest.path_symlink("cycle", ROOT, "cycle");
        guest.path_open(ROOT, FOLLOW, "link", 0, READ, 0, 0, OUT);
        guest.path_open(ROOT, 0, "alias/inner", 0, READ, 0, 0, OUT);
        guest.path_open(ROOT, 0, "link", 0, READ, 0, 0, OUT) => LOOP;
        guest.path_open(ROOT, 0, "alias", DIRECTORY, READ, 0, 0, OUT) => LOOP;
        guest.path_open(ROOT, FOLLOW, "cycle", 0, READ, 0, 0, OUT) => LOOP;
        guest.path_open(ROOT, FOLLOW, "dangling", 0, READ, 0, 0, OUT) => NOENT;
        guest.path_open(ROOT, FOLLOW, "dangling", CREATE | EXCLUSIVE, WRITE, 0, 0, OUT) => EXIST;
        guest.path_filestat_get(ROOT, FOLLOW, "dangling", OUT) => NOENT;
        guest.path_remove_directory(ROOT, "alias") => NOTDIR;
        guest.path_filestat_set_times(ROOT, 0, "link", 0, 5e9 as u64, 4);
        guest.path_filestat_set_times(ROOT, FOLLOW, "link", 0, 6e9 as u64, 4);
    }
    for (lookup, described) in [(0, [IS_LINK, 4, 5e9 as u64]), (FOLLOW, [IS_FILE, 10, 6e9 as u64])] {
        check! { guest.path_filestat_get(ROOT, lookup, "link", OUT); }
        assert_eq!([16, 32, 48].map(|field| guest.u64(OUT + field)), described);
    }
    check! { guest.path_unlink_file(ROOT, "link"); }
    assert_eq!(["link", "file"].map(|path| guest.host(path).exists()), [false, true]);
}
