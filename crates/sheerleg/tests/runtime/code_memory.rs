//! How code is mapped, shared and freed. Tests that read the process's mappings have a process to themselves.

use std::ops::Range;
use std::{fs, thread};

use sheerleg::{Code, Compiler, Error, FuncId, GuardedMemory, Image, Linker, enter};

use crate::{in_own_process, parse};

const ID: FuncId = FuncId::new(0);

/// A function that returns `number`, followed by `padding` bytes of data.
fn constant(number: u64, padding: usize) -> Code {
    let module = parse(&format!("function f() -> i64 {{\n return {number}\n}}"));
    let mut code = Compiler::default().compile(module[ID].body().unwrap(), &mut ()).unwrap().clone();
    code.bytes.resize(code.bytes.len() + padding, 0);
    code
}

fn link(code: &Code) -> Image {
    let mut linker = Linker::default();
    linker.define(ID, code).unwrap();
    linker.finish().unwrap()
}

fn run(image: &Image) -> u64 {
    // SAFETY: the function only returns a number.
    unsafe { enter(image.address(ID).unwrap(), []) }.unwrap()
}

/// The addresses and permissions of each mapping.
fn mappings() -> Vec<(Range<usize>, String)> {
    let row = |line: &str| {
        let mut fields = line.split(['-', ' ']).map(|field| usize::from_str_radix(field, 16).unwrap());
        (fields.next().unwrap()..fields.next().unwrap(), line.split(' ').nth(1).unwrap().to_owned())
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(row).collect()
}

fn permissions(address: *const u8) -> Option<String> {
    mappings().into_iter().find(|(range, _)| range.contains(&address.addr())).map(|(_, permissions)| permissions)
}

fn mapped_bytes() -> usize {
    mappings().iter().map(|(range, _)| range.len()).sum()
}

#[test]
fn nothing_is_writable_and_executable() {
    for padding in [0, 5_000, 20_000, 3_000_000] {
        let image = link(&constant(9, padding));
        assert_eq!(run(&image), 9);
        assert!(permissions(image.address(ID).unwrap()).unwrap().starts_with("r-x"));
        assert!(mappings().iter().all(|(_, permissions)| !permissions.contains("wx")));
    }
}

#[test]
fn small_images_share_pages() {
    let code = constant(1, 0);
    let images: Vec<_> = (0..1000).map(|_| link(&code)).collect();
    let mut pages: Vec<_> = images.iter().map(|image| image.address(ID).unwrap().addr() / 4096).collect();
    pages.dedup();
    assert!(pages.len() < 40, "{} pages", pages.len());
    assert!(images.iter().all(|image| run(image) == 1));
}

#[test]
fn code_is_unmapped_with_its_last_handle() {
    let status = in_own_process(|| {
        for padding in [0, 100_000] {
            let image = thread::spawn(move || link(&constant(5, padding))).join().unwrap();
            let (copy, address) = (image.clone(), image.address(ID).unwrap());
            drop(image);
            assert_eq!(run(&copy), 5);
            drop(copy);
            assert!(permissions(address).is_none_or(|permissions| !permissions.contains('x')));
        }
    });
    assert!(status.success());
}

#[test]
fn code_memories_and_stacks_do_not_accumulate() {
    let status = in_own_process(|| {
        let (small, large) = (constant(1, 200), constant(2, 50_000));
        let round = || {
            (0..500).for_each(|_| assert_eq!(run(&link(&small)), 1));
            assert_eq!(run(&link(&large)), 2);
            GuardedMemory::reserve().unwrap().grow_to(65536).unwrap();
        };
        let on_a_thread = || thread::scope(|scope| scope.spawn(round).join().unwrap());
        on_a_thread();
        round();
        let before = mapped_bytes();
        for _ in 0..40 {
            on_a_thread();
            round();
        }
        assert!(mapped_bytes() < before + (1 << 20), "{before} bytes became {}", mapped_bytes());
    });
    assert!(status.success());
}

#[test]
fn a_forked_child_and_its_parent_keep_their_own_code() {
    let status = in_own_process(|| {
        let (inherited, parents, childs) = (link(&constant(1, 0)), constant(2, 0), constant(3, 0));
        let (mut reader, writer) = std::io::pipe().unwrap();
        // SAFETY: the only other thread is the harness's, which waits and holds no lock that the child needs.
        let child = unsafe { libc::fork() };
        if child == 0 {
            drop(writer);
            // The parent goes first, so that a shared chunk would have its code overwritten.
            std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
            let is_right = (run(&link(&childs)), run(&inherited)) == (3, 1);
            // SAFETY: this ends the child without running the harness's code.
            unsafe { libc::_exit(i32::from(!is_right)) };
        }
        let own = link(&parents);
        drop(writer);
        let mut status = -1;
        // SAFETY: the status is writable.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((status, run(&own), run(&inherited)), (0, 2, 1));
    });
    assert!(status.success());
}

#[test]
fn a_forked_child_cannot_write_its_parents_code() {
    let status = in_own_process(|| {
        let image = link(&constant(1, 0));
        let writable_views = || mappings().iter().filter(|(_, permissions)| permissions == "rw-s").count();
        // An emulator lists its own idea of the mappings.
        let (views, is_native) = (writable_views(), sheerleg_testing::emulator().is_none());
        // SAFETY: the only other thread is the harness's, which waits and holds no lock that the child needs. The
        // child asks to change only a page of the image, and ends without running the harness's code.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let page = image.address(ID).unwrap().map_addr(|address| address & !0xfff);
                let can_write = libc::mprotect(page.cast_mut().cast(), 1, libc::PROT_READ | libc::PROT_WRITE) == 0;
                libc::_exit(i32::from(can_write) + 2 * i32::from(is_native && writable_views() != views - 1));
            }
            let mut status = -1;
            libc::waitpid(child, &mut status, 0);
            assert_eq!(libc::WEXITSTATUS(status), 0);
            assert!(libc::WIFEXITED(status));
        }
    });
    assert!(status.success());
}

#[test]
fn running_out_of_address_space_is_an_error() {
    // An emulator keeps the limit for itself.
    if sheerleg_testing::emulator().is_some() {
        return;
    }
    let status = in_own_process(|| {
        let (small, large) = (link(&constant(1, 0)), constant(1, 8 << 20));
        let limit = mapped_bytes() as u64 + (2 << 20);
        // SAFETY: the limit is a valid structure.
        unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) };
        assert!(matches!(GuardedMemory::reserve(), Err(Error::System { .. })));
        assert!(matches!(Linker::default().define(ID, &large), Err(Error::System { .. })));
        // SAFETY: the function only returns a number.
        let error = unsafe { enter(small.address(ID).unwrap(), []) }.unwrap_err();
        assert!(error.to_string().starts_with("cannot map memory"), "{error}");
    });
    assert!(status.success());
}

#[test]
fn a_limit_on_the_size_of_files_does_not_touch_code() {
    let status = in_own_process(|| {
        // SAFETY: the limit is a valid structure.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        assert_eq!(run(&link(&constant(1, 0))), 1);
    });
    assert!(status.success());
}
