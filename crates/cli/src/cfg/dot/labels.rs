//! The plain text of a label.

use std::collections::HashMap;
use std::mem;

use anyhow::Result;

use super::budget::Budget;
use super::lexer::Id;

const ENTITIES: [(&str, &str); 6] =
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&nbsp;", " "), ("&amp;", "&")];

#[derive(Default)]
pub struct Label {
    pub lines: Vec<String>,
    /// The text of each record field that has a port.
    pub ports: HashMap<String, String>,
}

impl Label {
    /// `name` is what `\N` stands for.
    pub fn new(source: &Id, is_record: bool, name: &str, budget: &mut Budget) -> Result<Self> {
        budget.copy(source.text.len())?;
        let mut label = Self::default();
        if source.is_html {
            label.add_field(&without_tags(&source.text), None);
            return Ok(label);
        }
        let (mut field, mut port, mut chars) = (String::new(), None, source.text.chars());
        while let Some(c) = chars.next() {
            match c {
                '\\' => match chars.next() {
                    Some('l' | 'n' | 'r') => field.push('\n'),
                    Some('N') => {
                        budget.copy(name.len())?;
                        field += name;
                    }
                    other => field.extend(other),
                },
                '<' if is_record => port = Some(chars.by_ref().take_while(|&c| c != '>').collect::<String>()),
                '{' | '|' | '}' if is_record => label.add_field(&mem::take(&mut field), port.take()),
                _ => field.push(c),
            }
        }
        label.add_field(&field, port);
        Ok(label)
    }

    fn add_field(&mut self, field: &str, port: Option<String>) {
        let field = ENTITIES.iter().fold(field.to_owned(), |text, (entity, meaning)| text.replace(entity, meaning));
        // LLVM's ports `s0`, `s1` and so on hold the conditions of edges, which are drawn there.
        if port.as_ref().and_then(|port| port.strip_prefix('s')).is_none_or(|number| number.parse::<u32>().is_err()) {
            self.lines.extend(field.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(String::from));
        }
        if let Some(port) = port {
            self.ports.insert(port.trim().into(), field.trim().into());
        }
    }
}

fn without_tags(html: &str) -> String {
    let mut text = String::new();
    for part in html.split('<') {
        let (tag, after) = part.split_once('>').unwrap_or(("", part));
        match tag.trim_end_matches('/').split_whitespace().next().map(str::to_ascii_lowercase).as_deref() {
            Some("br" | "/tr") => text.push('\n'),
            Some("/td") => text.push(' '),
            _ => {}
        }
        text.extend(after.chars().filter(|c| !c.is_control()));
    }
    text
}
