//! What `--stats` prints.

use std::fmt;

macro_rules! stats {
    ($($field:ident $name:literal,)*) => {
        /// Counts of what the JIT and the collector did.
        #[derive(Clone, Copy, Debug, Default)]
        pub struct Stats {
            $(#[doc = $name] pub $field: u64,)*
        }

        impl fmt::Display for Stats {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                $(writeln!(f, "{}: {}", $name, self.$field)?;)*
                Ok(())
            }
        }
    };
}

stats! {
    compilations "compilations",
    instructions "instructions compiled",
    replacements "on-stack replacements",
    deoptimizations "deoptimizations",
    forced "forced guard failures",
    resumed "resumed in compiled code",
    inlined_frames "inlined frames rebuilt",
    invalidations "invalidations",
    collections "collections",
    tables_moved "tables moved",
}
