//! The few attributes that matter to control flow.

use std::rc::Rc;

use super::lexer::Id;

/// Each is `None` until it is assigned.
#[derive(Clone, Default)]
pub struct Attributes<'a> {
    pub label: Option<Rc<Id<'a>>>,
    pub color: Option<Rc<Id<'a>>>,
    pub tail_port: Option<Rc<Id<'a>>>,
    pub is_record: Option<bool>,
    pub is_invisible: Option<bool>,
}

impl<'a> Attributes<'a> {
    pub fn assign(&mut self, key: &str, value: Id<'a>) {
        match key {
            "label" => self.label = Some(value.into()),
            "color" => self.color = Some(value.into()),
            "tailport" => self.tail_port = Some(value.into()),
            "shape" => self.is_record = Some(matches!(&*value.text, "record" | "Mrecord")),
            "style" => {
                self.is_invisible =
                    Some(value.text.split([',', ' ']).any(|style| matches!(style, "invis" | "invisible")))
            }
            _ => {}
        }
    }

    /// Takes over those that a later list assigns.
    pub fn update(&mut self, later: &Self) {
        let Self { label, color, tail_port, is_record, is_invisible } = later.clone();
        self.label = label.or(self.label.take());
        self.color = color.or(self.color.take());
        self.tail_port = tail_port.or(self.tail_port.take());
        self.is_record = is_record.or(self.is_record);
        self.is_invisible = is_invisible.or(self.is_invisible);
    }
}
