//! Prints from code that writes bytes, as `serde_json` does.

use std::fmt;
use std::io::{self, BufWriter, Write};

use crate::output;

/// Standard output, for writes that are each whole UTF-8.
pub type Stream<'a, 'b> = BufWriter<Text<'a, 'b>>;

pub struct Text<'a, 'b>(&'a mut fmt::Formatter<'b>);

impl Write for Text<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_str(str::from_utf8(bytes).map_err(io::Error::other)?).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print(write: impl Fn(&mut Stream) -> io::Result<()>) -> anyhow::Result<()> {
    output::print(fmt::from_fn(|f| {
        let mut stream = BufWriter::with_capacity(1 << 16, Text(f));
        write(&mut stream).and_then(|()| stream.flush()).map_err(|_| fmt::Error)
    }))
}
