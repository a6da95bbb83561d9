//! Quotes text so that Graphviz takes it as text.

use std::fmt::{self, Display, Write};

/// The statements with which every drawing starts.
pub const HEADER: &str = r#"  graph [fontname="monospace", fontsize=10, labeljust=l, style=rounded]
  node [fontname="monospace", fontsize=10, shape=box, style=filled, fillcolor=white]
  edge [fontname="monospace", fontsize=10]"#;

/// Graphviz's scanner refuses a quoted string of more than 16 KB, so a long one is joined from pieces.
const PIECE_BYTES: usize = 8000;

/// A label of left-aligned lines.
pub fn listing(lines: &[impl AsRef<str>]) -> impl Display {
    fmt::from_fn(move |f| {
        let mut piece = String::new();
        for c in lines.iter().flat_map(|line| line.as_ref().chars().chain(['\n'])) {
            if piece.len() > PIECE_BYTES {
                write!(f, "\"{}\" + ", std::mem::take(&mut piece))?;
            }
            match c {
                '"' | '\\' => write!(piece, "\\{c}")?,
                '&' => piece.push_str("&amp;"),
                '\n' => piece.push_str("\\l"),
                _ => piece.push(if c.is_control() { ' ' } else { c }),
            }
        }
        write!(f, "\"{piece}\"")
    })
}

/// The name of a node that was read from DOT or made by us. In a name, only quotation marks are escaped.
pub fn id(name: &str) -> String {
    // An odd run of backslashes, which only an HTML name can hold, would escape what follows it.
    let is_safe = name.split('"').all(|part| (part.len() - part.trim_end_matches('\\').len()) % 2 == 0);
    if is_safe { format!("\"{}\"", name.replace('"', "\\\"")) } else { format!("<{name}>") }
}
