//! What the compiler tells of one function.

use sheerleg::{Block, Function, Observer, Schedule, Value};

#[derive(Default)]
pub struct Recording {
    /// What each pass that changed the function made of it.
    pub copies: Vec<Copy>,
    pub schedule: Vec<ScheduledBlock>,
    /// In the order of their offsets.
    pub stretches: Vec<Stretch>,
}

pub struct Copy {
    pub pass: &'static str,
    pub function: Function,
    /// Each value of the stage before with one that stands for it here.
    pub values: Vec<(Value, Value)>,
}

pub struct ScheduledBlock {
    pub block: Block,
    pub frequency: f32,
    pub nodes: Vec<Value>,
}

/// Machine code, up to the next stretch.
pub struct Stretch {
    pub offset: u32,
    pub block: Option<Block>,
    pub values: Vec<Value>,
}

impl Observer for Recording {
    fn phase_done(&mut self, _: &'static str, _: &Function) {}

    fn follows_values(&self) -> bool {
        true
    }

    fn copied(&mut self, pass: &'static str, copy: &Function, values: &[(Value, Value)]) {
        self.copies.push(Copy { pass, function: copy.clone(), values: values.to_vec() });
    }

    fn scheduled(&mut self, schedule: &Schedule) {
        let blocks = schedule.loops().order().iter().map(|&block| ScheduledBlock {
            block,
            frequency: schedule.frequency(block),
            nodes: schedule.nodes(block).to_vec(),
        });
        self.schedule = blocks.collect();
    }

    fn code_emitted(&mut self, offset: u32, block: Option<Block>, values: &[Value]) {
        self.stretches.push(Stretch { offset, block, values: values.to_vec() });
    }
}
