//! Where results go: files, links, descriptors and closed pipes.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::{fs, io};

use tempfile::TempDir;

use crate::{ADD_SIR, Ran, command, finish, shell};

const EMITS: [&str; 6] = ["ir", "asm", "object", "html", "wasm", "wgsl"];

fn emits() -> impl Iterator<Item = &'static str> {
    EMITS.into_iter().filter(|&emit| emit != "wgsl" || cfg!(feature = "wgsl"))
}

/// Holds `in.sir`, and an `out` that says "previous".
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("in.sir"), KERNEL).unwrap();
        fs::write(folder.path().join("out"), "previous").unwrap();
        Folder(folder)
    }

    fn run(&self, script: &str) -> Ran {
        finish(shell(script).current_dir(&self.0), b"")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.0.path().join(name)).unwrap()).into()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

/// Every `--emit` takes it.
const KERNEL: &str = "sir 1\nfunction fill(x: i32) {\n    at = shl x, 2\n    memory_store at, x\n    return\n}\n";

#[test]
fn a_failure_leaves_the_previous_file() {
    let folder = Folder::new();
    for emit in emits() {
        folder.run(&format!("echo '(func i32.const 1)' | sheerleg compile --emit {emit} -o out -")).refuses("<stdin>");
        // No file may grow, as on a full disk.
        folder
            .run(&format!("trap '' XFSZ; ulimit -f 0; sheerleg compile --emit {emit} -o out in.sir"))
            .refuses("too large");
        assert_eq!((&*folder.read("out"), folder.files()), ("previous", 2), "{emit}");
    }
    for (out, cause) in [
        ("absent/out", "cannot write absent/out: No such file"),
        (".", "cannot write .: Is a directory"),
        ("/dev/full", "No space left"),
        ("./in.sir", "is the input"),
    ] {
        folder.run(&format!("sheerleg compile --emit ir -o {out} in.sir")).refuses(cause);
    }
    folder.run("sheerleg compile --emit ir in.sir >/dev/full").refuses("cannot write to standard output");
    assert_eq!((&*folder.read("in.sir"), folder.files()), (KERNEL, 2));
}

#[test]
fn links_stay_links_and_files_keep_their_permissions() {
    let folder = Folder::new();
    let path = |name: &str| folder.0.path().join(name);
    let mode = |name| fs::metadata(path(name)).unwrap().permissions().mode() & 0o777;
    fs::set_permissions(path("out"), fs::Permissions::from_mode(0o600)).unwrap();
    for (link, target) in [("link", "out"), ("dangling", "new"), ("loop", "loop"), ("input", "in.sir")] {
        symlink(target, path(link)).unwrap();
    }
    let emit = |out: &str| folder.run(&format!("umask 027; sheerleg compile --emit ir -o {out} in.sir"));
    for (link, target, wanted) in [("link", "out", 0o600), ("dangling", "new", 0o640)] {
        assert_eq!(emit(link).ok(), "");
        assert!(folder.read(target).starts_with("sir 1\n") && path(link).is_symlink());
        assert_eq!(mode(target), wanted);
    }
    emit("loop").refuses("Too many levels");
    emit("input").refuses("is the input");

    // Root may write to a protected file, with this command as with the shell.
    let is_allowed = folder.run("echo kept >out && chmod 400 out && : >>out").status == Some(0);
    assert_eq!(emit("out").status, Some(i32::from(!is_allowed)));
    assert_eq!((folder.read("out") == "kept\n", mode("out")), (!is_allowed, 0o400));
}

#[test]
fn a_descriptor_is_written_where_the_shell_left_it() {
    let folder = Folder::new();
    let ir = folder.run("sheerleg compile --emit ir in.sir").ok();
    for out in ["-", "/dev/stdout", "/dev/fd/1", "/dev/stderr"] {
        let script = format!("{{ echo before; sheerleg compile --emit ir -o {out} in.sir; echo after; }}");
        folder.run(&format!("{script} >out 2>&1")).ok();
        assert_eq!(
            [folder.read("out"), folder.run(&format!("{script} 2>&1")).ok()],
            [&*format!("before\n{ir}after\n"); 2]
        );
    }
    folder.run("echo before >out; sheerleg compile --emit ir -o /dev/fd/3 in.sir 3>>out").ok();
    assert_eq!(folder.read("out"), format!("before\n{ir}"));
    assert_eq!(folder.run("sheerleg compile --emit ir -o /dev/null in.sir").ok(), "");
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let mut cases = vec![
        ("--help".to_owned(), "", 0),
        ("compile --nonsense".into(), "", 2),
        ("compile absent".into(), "", 1),
        ("compile --timings -".into(), ADD_SIR, 0),
        ("compile --emit ir -o /dev/stdout -".into(), ADD_SIR, 0),
        ("compile --emit ir -o /dev/stderr -".into(), ADD_SIR, 0),
        ("run --trust-ir --invoke add - 1 2".into(), ADD_SIR, 0),
        ("run -".into(), "(func (export \"_start\") unreachable)", 134),
        // The guest hears of it, and exits with WASI's number for `pipe`.
        ("run --dir examples examples/cat.wat loop.dot".into(), "", 64),
        ("wast examples/divide.wast".into(), "", 0),
        ("wast -".into(), "(assert_return (invoke \"absent\"))", 1),
    ];
    cases.extend(emits().map(|emit| (format!("compile --emit {emit} -"), KERNEL, 0)));
    // More than a buffer holds, so that the failure comes in the middle of a serializer.
    let long = format!("digraph {{ {} -> x -> x }}", "n".repeat(100_000));
    for format in ["text", "json", "dot"] {
        cases.push((format!("schedule --format {format} examples/seven.pipeline"), "", 0));
        cases.extend(
            ["dominators", "frontiers", "loops", "regions"]
                .map(|show| (format!("cfg --format {format} --show {show} -"), &*long, 0)),
        );
    }
    for (arguments, input, status) in cases {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let mut command = command(&arguments.split(' ').collect::<Vec<_>>());
        let ran = finish(command.stdout(writer.try_clone().unwrap()).stderr(writer), input.as_bytes());
        assert_eq!(ran.status, Some(status), "{arguments}");
    }
}
