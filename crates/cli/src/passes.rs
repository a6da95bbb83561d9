//! The options that switch the optimizer's passes, for finding one that is at fault.

use std::num::NonZero;

use clap::builder::PossibleValuesParser;
use sheerleg::PassControls;

#[derive(clap::Args)]
#[group(id = "passes")]
pub struct Args {
    /// Leave out these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = PossibleValuesParser::new(PassControls::names()))]
    skip: Vec<String>,
    /// Let the passes make only their first N rewrites, on one thread
    #[arg(long, value_name = "N")]
    bisect: Option<u64>,
    /// Check the IR after each pass
    #[arg(long)]
    verify: bool,
}

impl Args {
    pub fn controls(&self) -> PassControls {
        let mut controls = PassControls::default();
        self.skip.iter().for_each(|name| controls.switch_off(name).expect("clap checked it"));
        controls.rewrites = self.bisect.unwrap_or(controls.rewrites);
        controls.verify |= self.verify;
        controls
    }

    /// Rewrites have an order only on one thread.
    pub fn threads(&self, wanted: Option<NonZero<usize>>) -> Option<NonZero<usize>> {
        self.bisect.map(|_| NonZero::<usize>::MIN).or(wanted)
    }
}
