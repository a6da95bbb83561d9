//! Tells by its content what a file holds.

use std::path::Path;

const WASM_MAGIC: &[u8] = b"\0asm";
/// The two bytes after the version. They are zero in a module.
const COMPONENT_LAYER: [u8; 2] = [1, 0];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Wasm,
    Component,
    /// A module or a test script.
    Wat,
    Ir,
    Dot,
    Json,
    Pipeline,
}

impl Kind {
    pub const PROGRAMS: &[Kind] = &[Kind::Wasm, Kind::Wat, Kind::Ir];

    pub fn of_binary(bytes: &[u8]) -> Option<Kind> {
        let is_component = bytes.get(6..8) == Some(&COMPONENT_LAYER);
        bytes.starts_with(WASM_MAGIC).then_some(if is_component { Kind::Component } else { Kind::Wasm })
    }

    pub fn of_text(text: &str) -> Option<Kind> {
        let text = after_comments(text);
        let word = text.split(|c: char| !c.is_alphabetic()).next()?;
        match text.chars().next()? {
            '(' | ';' => Some(Kind::Wat),
            '{' | '[' => Some(Kind::Json),
            _ if word == "sir" => Some(Kind::Ir),
            _ if word == "pipeline" => Some(Kind::Pipeline),
            _ => {
                ["digraph", "graph", "strict"].iter().any(|start| start.eq_ignore_ascii_case(word)).then_some(Kind::Dot)
            }
        }
    }

    /// For text that starts as nothing does, so that the parser that was meant says what is wrong.
    pub fn of_name(name: &str) -> Option<Kind> {
        match Path::new(name).extension()?.to_str()? {
            "wat" | "wast" => Some(Kind::Wat),
            "sir" => Some(Kind::Ir),
            "dot" | "gv" => Some(Kind::Dot),
            "json" => Some(Kind::Json),
            _ => None,
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Kind::Wasm => "a binary WebAssembly module",
            Kind::Component => "a WebAssembly component",
            Kind::Wat => "WebAssembly text",
            Kind::Ir => "Sheerleg's IR",
            Kind::Dot => "Graphviz DOT",
            Kind::Json => "JSON",
            Kind::Pipeline => "json-pipeline text",
        }
    }
}

/// As in "JSON or json-pipeline text".
pub fn any_of(kinds: &[Kind]) -> String {
    match &kinds.iter().map(|kind| kind.description()).collect::<Vec<_>>()[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        one => one.concat(),
    }
}

/// Skips the comments that several formats share.
pub fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("//") || text.starts_with('#') {
            text = text.trim_start_matches(|c| c != '\n' && c != '\r');
        } else if let Some((_, rest)) = text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            text = rest;
        } else {
            return text;
        }
    }
}
