//! Compiling for x86-64, from any host.

use iced_x86::{Decoder, DecoderOptions};
use sheerleg_native::{Compiler, Target};

pub fn mnemonics(body: &str) -> String {
    let (module, mut compiler) = (crate::module_with(body), Compiler::default());
    (compiler.target, compiler.check_allocation) = (Target::X86_64, true);
    let code = compiler.compile(module[module.find("f").unwrap()].body().unwrap(), &mut ()).unwrap();
    let decoder = Decoder::new(64, &code.bytes[..code.data_start as usize], DecoderOptions::NONE);
    crate::join(decoder.into_iter().map(|instruction| format!("{:?}", instruction.mnemonic()).to_lowercase()))
}
