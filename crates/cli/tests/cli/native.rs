//! Object files, source positions, and names in perf and gdb.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{ADD_SIR, ADD_WAT, SHEERLEG, finish, sheerleg};

/// The first function spins for `n` rounds and then divides by `d`. Its name would forge a line of perf's map.
const SPIN: &str = r#"sir 1
function "spin\u{a}0 ffffffffffff <forged> é"(n: i64, d: i64) -> i64 {
    jump again(n, 1)
again(left: i64, x: i64):
    y = mul x, 6364136223846793005
    z = xor y, left
    fewer = sub left, 1
    more = ne fewer, 0
    branch more, again(fewer, z), done
done:
    q = div_u z, d
    return q
}
function middle(n: i64, d: i64) -> i64 {
    p = stack_slot 100
    store p, n
    x = call "spin\u{a}0 ffffffffffff <forged> é"(n, d)
    y = add x, d
    return y
}
function main(n: i64, d: i64) -> i64 {
    x = call middle(n, d)
    y = add x, n
    return y
}
"#;
const SHOWN: &str = r"spin\n0 ffffffffffff <forged> é";

/// Runs a tool in a folder, and gives its output.
fn tool(folder: &Path, program: &str, args: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).env("LC_ALL", "C.UTF-8").env_remove("DEBUGINFOD_URLS");
    let ran = finish(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), &[]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.stdout
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

#[test]
fn lines_reach_backtraces_and_listings() {
    let stderr = sheerleg(&["run", "--trust-ir", "-", "1", "0"], SPIN).stderr;
    let lines: Vec<_> = stderr.lines().filter_map(|line| Some(line.rsplit_once(" at ")?.1)).collect();
    assert_eq!(lines, ["11", "17", "22"], "{stderr}");
    for target in ["x86_64", "aarch64"] {
        let listing = sheerleg(&["compile", "--emit", "asm", "--target", target, "-"], SPIN).ok();
        assert!(listing.lines().any(|line| line.ends_with("; division_by_zero  ; at 11")), "{listing}");
    }
}

#[test]
fn a_listing_and_a_backtrace_name_an_inlined_function_and_give_its_bytes() {
    let wat = r#"(module (memory 1) (func $_Z4readi (param i32) (result i32) local.get 0 i32.load)
                 (func (export "f") (param i32) (result i32) local.get 0 call 0))"#;
    let stderr = sheerleg(&["run", "--invoke", "f", "-", "70000"], wat).stderr;
    let bytes: Vec<_> = stderr.lines().filter_map(|line| Some(line.rsplit_once(" at byte ")?.1)).collect();
    assert!(stderr.contains("0: read(int) + ") && bytes.len() == 2, "{stderr}");
    let listing = sheerleg(&["compile", "--emit", "asm", "-"], wat).ok();
    let note = format!("  ; at byte {} in read(int), inlined at byte {}\n", bytes[0], bytes[1]);
    assert!(listing.contains(&note), "{listing}");
}

#[test]
fn an_object_needs_a_whole_sir_module() {
    sheerleg(&["compile", "--emit", "object", "-"], ADD_WAT).refuses("only a .sir file");
    sheerleg(&["compile", "--emit", "object", "--function", "add", "-"], ADD_SIR).refuses("whole module");
}

#[test]
#[ignore = "needs cc"]
fn cc_links_an_object() {
    let folder =
        folder_with(&[("add.sir", ADD_SIR), ("main.c", "int add(int, int);\nint main() { return add(40, 2) != 42; }")]);
    tool(folder.path(), SHEERLEG, &["compile", "--emit", "object", "-o", "add.o", "add.sir"]);
    tool(folder.path(), "cc", &["-Wl,--fatal-warnings", "main.c", "add.o"]);
    tool(folder.path(), folder.path().join("a.out").to_str().unwrap(), &[]);
}

#[test]
#[ignore = "needs perf, and the right to sample"]
fn perf_names_the_hot_function() {
    let folder = folder_with(&[("spin.sir", SPIN)]);
    let record = [
        "record",
        "-N",
        "-o",
        "perf.data",
        "-e",
        "cpu-clock:u",
        SHEERLEG,
        "run",
        "--perf",
        "--skip=inline",
        "spin.sir",
        "200000000",
        "1",
    ];
    tool(folder.path(), "perf", &record);
    let report =
        tool(folder.path(), "perf", &["report", "-i", "perf.data", "--stdio", "--quiet", "--sort", "pid,symbol"]);
    let hottest = report.lines().next().unwrap();
    let pid = hottest.split_whitespace().nth(1).unwrap().split(':').next().unwrap();
    let map = format!("/tmp/perf-{pid}.map");
    let text = fs::read_to_string(&map).unwrap();
    fs::remove_file(map).unwrap();
    assert!(hottest.contains(SHOWN), "{report}");
    assert!(text.lines().all(|line| !line.starts_with("0 ")), "{text}");
}

/// The function of each frame in each backtrace that gdb prints after these commands.
fn backtraces(file: (&str, &str), commands: &[&str], args: &[&str]) -> Vec<Vec<String>> {
    let mut line = vec!["-nx", "-batch", "-ex", "set breakpoint pending on"];
    line.extend(commands.iter().flat_map(|&command| ["-ex", command]));
    line.extend(["--args", SHEERLEG, "run", "--gdb"].iter().chain(args));
    let mut traces = Vec::new();
    for frame in tool(folder_with(&[file]).path(), "gdb", &line).lines().filter(|line| line.starts_with('#')) {
        traces.extend(frame.starts_with("#0 ").then(Vec::new));
        let name = frame.split_once(" in ").map_or(frame, |(_, rest)| rest.trim_end_matches(" ()"));
        traces.last_mut().unwrap().push(name.to_owned());
    }
    traces
}

#[test]
#[ignore = "needs gdb"]
fn gdb_breaks_at_functions_and_unwinds_through_them() {
    let traces =
        backtraces(("spin.sir", SPIN), &["break middle", "run", "bt", "continue", "bt"], &["spin.sir", "1", "0"]);
    assert!(traces[0].starts_with(&["middle", "main"].map(String::from)), "{traces:?}");
    assert!(traces[1].starts_with(&[SHOWN, "middle", "main"].map(String::from)), "{traces:?}");
    assert!(traces[1].iter().any(|name| name.contains("sheerleg::main")), "{traces:?}");

    let wat = r#"(module (func $down (export "f") (param i32) (result i32)
        (if (i32.eqz (local.get 0)) (then unreachable))
        (i32.add (call $down (i32.sub (local.get 0) (i32.const 1))) (local.get 0))))"#;
    let traces = backtraces(("down.wat", wat), &["run", "bt"], &["--invoke", "f", "down.wat", "3"]);
    assert_eq!(traces[0].iter().take_while(|name| *name == "down").count(), 4, "{traces:?}");
    assert!(traces[0].iter().any(|name| name.contains("sheerleg::main")), "{traces:?}");
}
