//! The machine code, beside the values that each instruction computes and reads.

use std::collections::HashSet;
use std::fmt::{self, Display};

use html_escape::encode_text;

use super::listing::Stage;
use super::recording::Recording;

/// `assembly` has the function's name, and then lines that start with a hexadecimal offset.
pub fn list(stage: &Stage, assembly: &str, recording: &Recording) -> impl Display {
    fmt::from_fn(move |f| {
        let (stretches, mut open_block) = (&recording.stretches, None);
        for line in assembly.lines().skip(1) {
            let offset = line.split_once(':').and_then(|(offset, _)| u32::from_str_radix(offset.trim(), 16).ok());
            let stretch =
                offset.and_then(|offset| stretches[..stretches.partition_point(|at| at.offset <= offset)].last());
            match stretch.map(|stretch| stretch.block) {
                Some(block) if std::mem::replace(&mut open_block, block) == block => {}
                Some(Some(block)) => writeln!(f, "<div class=\"head\">{}:</div>", stage.block(block))?,
                Some(None) => writeln!(f, "<div class=\"head\"><small>stubs and data</small></div>")?,
                None => {}
            }
            let (values, mut seen) = (stretch.map_or(&[][..], |stretch| &stretch.values), HashSet::new());
            write!(
                f,
                "<div class=\"code\" data-keys=\"{}\"><span>{}</span><small>",
                stage.keys(values),
                encode_text(line)
            )?;
            let mut named = values.iter().filter(|&&value| stage.has_name(value) && seen.insert(value));
            named.try_for_each(|&value| write!(f, " {}", stage.value(value)))?;
            writeln!(f, "</small></div>")?;
        }
        Ok(())
    })
}
