//! The file in which `perf` looks for names.

use std::fs::{self, File};
use std::io::Write;

use crate::{Compiled, DIVIDE, in_own_process};

/// The names in the map, after it held one that its writer may still have open.
fn names_after(keeps_open: bool) -> Vec<String> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = File::create(&path).unwrap();
    writeln!(file, "1000 10 earlier").unwrap();
    let _kept = keeps_open.then_some(file);
    for _ in 0..2 {
        sheerleg::name_for_perf().unwrap();
        Compiled::new(DIVIDE);
    }
    let text = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    text.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn an_earlier_process_leaves_no_names() {
    assert!(in_own_process(|| assert_eq!(names_after(false), ["divide"; 2])).success());
}

#[test]
fn another_runtime_in_the_process_keeps_its_names() {
    assert!(in_own_process(|| assert_eq!(names_after(true), ["earlier", "divide", "divide"])).success());
}
