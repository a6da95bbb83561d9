//! Graphviz's DOT language (<https://graphviz.org/doc/info/lang.html>).
//!
//! The parser is our own, because the crates under permissive licences each reject or misread part of the grammar,
//! such as anonymous subgraphs, several graphs in a file, or the escapes in record labels.

mod attributes;
mod budget;
mod functions;
mod labels;
mod lexer;
mod parser;
pub mod read;
pub mod write;
