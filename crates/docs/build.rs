//! Makes each page the documentation of an item, so that a new page is tested without being listed anywhere.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    println!("cargo::rerun-if-changed=../../docs");
    // A packaged copy has no manual beside it.
    let manual = fs::read_dir(root.join("docs")).into_iter().flatten().map(|entry| Ok(entry?.path()));
    let mut pages = manual.chain([Ok(root.join("README.md"))]).collect::<io::Result<Vec<_>>>()?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    let items = pages.iter().map(|page| {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        // Rustdoc would take an indented command for Rust, so only fenced blocks are passed on, on their own lines.
        let mut is_fenced = false;
        let text = fs::read_to_string(page).unwrap_or_default();
        let lines = text.lines().map(|line| {
            let is_fence = line.starts_with("```");
            is_fenced ^= is_fence;
            if is_fenced || is_fence { line } else { "" }
        });
        format!("#[doc = {:?}]\nmod r#{name} {{}}\n", lines.collect::<Vec<_>>().join("\n"))
    });
    println!("cargo::rerun-if-changed=../../README.md");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("pages.rs"), items.collect::<String>())
}
