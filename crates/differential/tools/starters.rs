//! Writes small inputs for the cargo-fuzz targets to start from, each target's in a folder of its own.

use std::path::Path;
use std::{env, fs, io};

use sheerleg_differential::{smith_module, state_machine, structured_module};
use sheerleg_testing::{Settings, random_module};

const MOST_BYTES: usize = 6000;

fn main() -> io::Result<()> {
    let corpus = env::args_os().nth(1).ok_or_else(|| io::Error::other("usage: starters FOLDER"))?;
    let keep = |target: &str, name: String, bytes: &[u8]| {
        let folder = Path::new(&corpus).join(target);
        fs::create_dir_all(&folder)?;
        if bytes.len() <= MOST_BYTES { fs::write(folder.join(name), bytes) } else { Ok(()) }
    };
    for seed in 0..120 {
        let (variables, statements, guards) = (2, 1 + seed as usize % 5, seed % 3 == 0);
        let settings = Settings { variables, statements, guards, callees: seed as usize % 2, ..Settings::varied(seed) };
        keep("sir_text", format!("random-{seed}"), random_module(seed, &settings).0.to_string().as_bytes())?;

        let mut entropy = vec![0; 2000];
        fastrand::Rng::with_seed(seed).fill(&mut entropy);
        keep("wasm_smith", format!("random-{seed}"), &entropy)?;
        keep("wasm_bytes", format!("smith-{seed}"), &smith_module(&entropy).unwrap_or_default())?;
        keep("wasm_bytes", format!("machine-{seed}"), &state_machine(seed))?;
        keep("wasm_bytes", format!("structured-{seed}"), &structured_module(seed))?;
    }
    Ok(())
}
