//! Links objects with gcc and runs the result, under qemu if it is for the other processor.

use std::fs;
use std::process::Command;

use sheerleg::{Compiler, Module, Target};
use tempfile::TempDir;

pub struct Workshop {
    target: Target,
    folder: TempDir,
}

pub fn compiler(target: Target) -> Compiler {
    let mut compiler = Compiler::default();
    (compiler.target, compiler.check_allocation) = (target, true);
    // The tests are about calls.
    compiler.passes().switch_off("inline").unwrap();
    compiler
}

impl Workshop {
    /// A folder with `module.o` and `main.c`.
    pub fn new(target: Target, module: &Module, main: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let object = sheerleg::to_object(module, &mut compiler(target), &mut ()).unwrap();
        fs::write(folder.path().join("module.o"), object).unwrap();
        fs::write(folder.path().join("main.c"), main).unwrap();
        Workshop { target, folder }
    }

    /// Any warning of the linker's fails, such as that of an executable stack or of relocations in code.
    pub fn cc(&self, args: &str) {
        let mut command = Command::new(format!("{}-linux-gnu-gcc", self.target.name()));
        self.output(command.args(["-Wno-psabi", "-Wl,--fatal-warnings,-z,text"]).args(args.split(' ')));
    }

    /// What `a.out` prints.
    pub fn run(&self) -> String {
        let processor = self.target.name();
        if processor == std::env::consts::ARCH {
            return self.output(&mut Command::new(self.folder.path().join("a.out")));
        }
        self.output(Command::new(format!("qemu-{processor}")).args([
            "-L",
            &format!("/usr/{processor}-linux-gnu"),
            "a.out",
        ]))
    }

    fn output(&self, command: &mut Command) -> String {
        let output = command.current_dir(&self.folder).output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success() && stderr.is_empty(), "{command:?}: {}\n{stdout}{stderr}", output.status);
        stdout
    }
}
