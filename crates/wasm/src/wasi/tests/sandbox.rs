//! No path leaves its folder. Everything here stays within the test's own temporary directory.

use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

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

/// The path, inode, size, time of change and number of links of all that lies beneath `top` but outside `inside`.
fn survey(top: &Path, inside: &Path) -> Vec<(PathBuf, [u64; 4])> {
    let (mut found, mut waiting) = (Vec::new(), vec![top.to_owned()]);
    while let Some(path) = waiting.pop() {
        let stat = fs::symlink_metadata(&path).unwrap();
        if stat.is_dir() {
            waiting
                .extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path != inside));
        }
        found.push((path, [stat.ino(), stat.size(), stat.ctime_nsec() as u64, stat.nlink()]));
    }
    found.sort();
    found
}

#[test]
fn random_paths_links_and_renames_neither_see_nor_change_the_outside() {
    const PARTS: [&str; 12] = ["..", "..", ".", "", "a", "a", "b", "b", "up", "absolute", "inside", "secret"];
    sheerleg_testing::for_each_seed(10, |seed| {
        // The folder lies deep enough that even a path which escaped would stay in the test's own directory.
        let (mut rng, top) = (fastrand::Rng::with_seed(seed), TempDir::new().unwrap());
        let outside = top.path().join("d/".repeat(130));
        let inside = outside.join("inside");
        fs::create_dir_all(inside.join("a/a")).unwrap();
        fs::create_dir(outside.join("a")).unwrap();
        fs::write(outside.join("secret"), "secret").unwrap();
        symlink("secret", outside.join("b")).unwrap();
        symlink("..", inside.join("up")).unwrap();
        symlink(&outside, inside.join("absolute")).unwrap();
        let (mut guest, before) = (Guest::with(Wasi::builder().dir(&inside, "/")), survey(top.path(), &inside));
        let (mut opened, mut outcomes) = (vec![ROOT], [0; 2]);
        for _ in 0..1500 {
            let [path, other] = [(); 2].map(|()| {
                let parts: Vec<_> = (0..rng.usize(1..4)).map(|_| rng.choice(PARTS).unwrap()).collect();
                format!("{}{}", parts.join("/").trim_start_matches('/'), rng.choice(["", "", "", "/", "/."]).unwrap())
            });
            let (path, other, follow) = (path.as_str(), other.as_str(), rng.u64(..2));
            let [fd, other_fd] = [(); 2].map(|()| if rng.bool() { ROOT } else { *rng.choice(&opened).unwrap() });
            let (kind, how, rights) = (rng.u8(..11), rng.u64(..16), rng.choice([READ, READ | WRITE]).unwrap());
            let mut errno = match kind {
                0 => attempt!(guest.path_filestat_get(fd, follow, path, OUT)),
                1 => attempt!(guest.path_open(fd, follow, path, how & DIRECTORY, READ, 0, 0, OUT)),
                2 => attempt!(guest.path_open(fd, follow, path, how, rights, 0, 0, OUT)),
                3 => attempt!(guest.path_filestat_set_times(fd, follow, path, 0, 0, 4)),
                4 => attempt!(guest.path_create_directory(fd, path)),
                5 => attempt!(guest.path_remove_directory(fd, path)),
                6 => attempt!(guest.path_unlink_file(fd, path)),
                7 => attempt!(guest.path_rename(fd, path, other_fd, other)),
                8 => attempt!(guest.path_link(fd, follow, path, other_fd, other)),
                9 => attempt!(guest.path_symlink(other, fd, path)),
                _ => attempt!(guest.path_readlink(fd, path, BUFFER, 99, OUT)),
            };
            if errno == Ok(0) && matches!(kind, 1 | 2) {
                opened.push(guest.u32(OUT));
                errno = attempt!(guest.fd_filestat_get(guest.u32(OUT), OUT));
                if opened.len() > 8 {
                    check! { guest.fd_close(opened.remove(1)); }
                }
            }
            let sees_outside = match kind {
                0..3 => before.iter().any(|(_, [inode, ..])| *inode == guest.u64(OUT + 8)),
                _ => kind == 10 && errno == Ok(0) && guest.received().starts_with('/'),
            };
            assert!(errno != Ok(0) || !sees_outside, "seed {seed}: call {kind} on {path:?}");
            outcomes[usize::from(errno == Ok(0))] += usize::from(errno == Ok(0) || errno == Ok(PERM));
        }
        assert!(survey(top.path(), &inside) == before, "seed {seed}");
        assert!(outcomes.iter().all(|&count| count > 30), "refusals and successes: {outcomes:?}");
    });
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
