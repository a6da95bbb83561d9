//! Replacing and freeing single functions.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use sheerleg::{Builder, Compiler, FuncId, Image, Linker, Slot, enter};

use crate::{define, heap, shapes};

const F: FuncId = FuncId::new(0);

fn adder(builder: &mut Builder, compiler: &mut Compiler, addend: u64) -> Image {
    let (function, mut linker) = (shapes::small(builder, addend), Linker::default());
    linker.define(F, compiler.compile(&function, &mut ()).unwrap()).unwrap();
    builder.recycle(function);
    linker.finish().unwrap()
}

#[test]
fn a_background_thread_replaces_a_function_that_is_being_called() {
    const VERSIONS: u64 = 100;
    let (mut builder, mut compiler) = Default::default();
    let first = adder(&mut builder, &mut compiler, 0);
    let (slot, seen) = (Slot::new(first.address(F).unwrap()), AtomicU64::new(0));
    let mut b = Builder::new(&shapes::signature());
    let x = b.param(0);
    let result = slot.call(&mut b, &shapes::signature(), &[x])[0];
    b.ret(&[result]);
    let mut linker = Linker::default();
    define(&mut linker, F, &b.finish().unwrap());
    let caller = linker.finish().unwrap();

    thread::scope(|scope| {
        let compiling = scope.spawn(|| {
            let mut images = std::collections::VecDeque::from([(0, first)]);
            for version in 1..=VERSIONS {
                let image = adder(&mut builder, &mut compiler, version);
                assert_eq!(Some(slot.set(image.address(F).unwrap())), images.back().unwrap().1.address(F));
                images.push_back((version, image));
                // The caller has left every version before the latest that it has returned from.
                images.retain(|&(version, _)| version >= seen.load(Ordering::Acquire));
            }
            images
        });
        while seen.load(Ordering::Relaxed) < VERSIONS {
            // SAFETY: it takes an integer, and no version is freed until a later one has returned.
            let version = unsafe { enter(caller.address(F).unwrap(), [1000]) }.unwrap() - 1000;
            assert!((seen.swap(version, Ordering::Release)..=VERSIONS).contains(&version));
        }
        compiling.join().unwrap();
    });
}

#[test]
fn compiling_and_freeing_holds_the_heap_flat() {
    let (mut builder, mut compiler) = Default::default();
    let mut rounds = |count: u64| {
        for addend in 1..=count {
            let image = adder(&mut builder, &mut compiler, addend);
            // SAFETY: it takes an integer, and touches no memory.
            assert_eq!(unsafe { enter(image.address(F).unwrap(), [5]) }.unwrap(), 5 + addend);
        }
        heap::in_use()
    };
    let (warm, later) = (rounds(500), rounds(3_000));
    // The registry of code pages adds a few nodes if other tests push a mapping to new addresses.
    assert!(later - warm < 40_000, "{warm}, then {later}");
}
