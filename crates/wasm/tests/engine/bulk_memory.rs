//! Copies and fills of every small size, constant and not, against Rust's own.

use sheerleg_wasm::Trap;

use crate::{call, instantiate};

const PAGE: u32 = 1 << 16;
const SIZES: std::ops::Range<u32> = 0..131;

#[test]
fn copies_and_fills_match_slices_and_write_nothing_when_they_trap() {
    let function = |operation: &str, name: &str, size: &str| {
        format!(
            r#"(func (export "{operation}{name}") (param i32 i32 i32) local.get 0 local.get 1 {size} memory.{operation})"#
        )
    };
    let mut text = String::from(r#"(memory (export "memory") 1)"#);
    for operation in ["copy", "fill"] {
        text += &function(operation, "", "local.get 2");
        text.extend(SIZES.map(|size| function(operation, &size.to_string(), &format!("i32.const {size}"))));
    }
    let (mut store, instance) = instantiate(&text);
    let memory = instance.memory(&store, "memory").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut model = vec![0; PAGE as usize];

    for size in SIZES.chain([192, 193, 256, 257, PAGE + 1, u32::MAX]).flat_map(|size| [size; 40]) {
        random.fill(&mut model[PAGE as usize - 600..]);
        memory.write(&mut store, 0, &model).unwrap();
        let [to, from] = [(); 2].map(|()| match random.u8(..10) {
            0 => u32::MAX - random.u32(..80),
            1..4 => (PAGE + random.u32(..3)).wrapping_sub(size).wrapping_sub(1),
            _ => PAGE - random.u32(..size.min(200) + 200),
        });
        let fits = |start: u32| start.checked_add(size).is_some_and(|end| end <= PAGE);
        let run = |start: u32| start as usize..(start + size) as usize;
        let is_copy = random.bool();
        let succeeds = fits(to) && (!is_copy || fits(from));
        if succeeds && is_copy {
            model.copy_within(run(from), to as usize);
        } else if succeeds {
            model[run(to)].fill(from as u8);
        }

        let suffix = if SIZES.contains(&size) && random.bool() { size.to_string() } else { String::new() };
        let name = format!("{}{suffix}", if is_copy { "copy" } else { "fill" });
        let outcome = call::<()>(&mut store, instance, &name, (to, from, size)).map_err(|error| error.trap());
        let wanted = if succeeds { Ok(()) } else { Err(Some(Trap::MemoryOutOfBounds)) };
        assert_eq!(outcome, wanted, "{name}({to}, {from}, {size})");
        assert!(memory.data(&store).unwrap() == model, "{name}({to}, {from}, {size})");
    }
}
