//! A bad pointer or an undefined value stops the guest, and no arguments make a call panic.

use super::super::error::Fault;
use super::*;

macro_rules! faults {
    ($($guest:ident.$name:ident($($arg:expr),*);)*) => {$(
        let result = attempt!($guest.$name($($arg),*));
        assert!(matches!(result, Err(Stop::Fault(_))), "{} gave {result:?}", stringify!($name($($arg),*)));
    )*};
}

#[test]
fn every_pointer_is_checked() {
    let mut guest = Guest::with(Wasi::builder().args(["main"]).env("A", "1"));
    let fd = guest.open("file", 0, READ | WRITE, 0);
    for bad in [END, 0xffff_fff8, 0xffff_ffff] {
        faults! {
            guest.args_sizes_get(bad, OUT);
            guest.args_sizes_get(OUT, bad);
            guest.args_get(bad, BUFFER);
            guest.args_get(OUT, bad);
            guest.environ_sizes_get(bad, OUT);
            guest.environ_get(OUT, bad);
            guest.clock_res_get(0, bad);
            guest.clock_time_get(0, 0, bad);
            guest.random_get(bad, 16);
            guest.fd_fdstat_get(fd, bad);
            guest.fd_filestat_get(fd, bad);
            guest.fd_prestat_get(ROOT, bad);
            guest.fd_prestat_dir_name(ROOT, bad, 16);
            guest.fd_read(fd, bad, 1, OUT);
            guest.fd_read(fd, [(bad, 16)], OUT);
            guest.fd_pread(fd, [(BUFFER, 16)], 0, bad);
            guest.fd_write(fd, [(bad, 16)], OUT);
            guest.fd_pwrite(fd, bad, 1, 0, OUT);
            guest.fd_readdir(ROOT, bad, 16, 0, OUT);
            guest.fd_seek(fd, 0, 0, bad);
            guest.fd_tell(fd, bad);
            guest.path_open(ROOT, 0, bad, 16, 0, READ, 0, 0, OUT);
            guest.path_open(ROOT, 0, "file", 0, READ, 0, 0, bad);
            guest.path_create_directory(ROOT, bad, 16);
            guest.path_remove_directory(ROOT, bad, 16);
            guest.path_unlink_file(ROOT, bad, 16);
            guest.path_filestat_get(ROOT, 0, "file", bad);
            guest.path_filestat_set_times(ROOT, 0, bad, 16, 0, 0, 0);
            guest.path_link(ROOT, 0, "file", ROOT, bad, 16);
            guest.path_rename(ROOT, bad, 16, ROOT, "new");
            guest.path_symlink(bad, 16, ROOT, "new");
            guest.path_readlink(ROOT, "link", bad, 16, OUT);
            guest.poll_oneoff(bad, OUT, 1, OUT);
            guest.poll_oneoff(guest.place_words(&[0; 6]), bad, 1, OUT);
        }
    }
}

#[test]
fn undefined_flags_and_cases_are_faults() {
    let mut guest = Guest::new();
    let fd = guest.open("file", 0, READ, 0);
    faults! {
        guest.path_open(ROOT, 2, "file", 0, READ, 0, 0, OUT);
        guest.path_open(ROOT, 0, "file", 16, READ, 0, 0, OUT);
        guest.path_open(ROOT, 0, "file", 1 << 16, READ, 0, 0, OUT);
        guest.path_open(ROOT, 0, "file", 0, 1 << 30, 0, 0, OUT);
        guest.path_open(ROOT, 0, "file", 0, READ, 0, 32, OUT);
        guest.fd_filestat_set_times(fd, 0, 0, 16);
        guest.fd_advise(fd, 0, 0, 6);
    }
    let Err(Stop::Fault(fault)) = attempt!(guest.fd_seek(fd, 0, 3, OUT)) else { panic!("no fault") };
    assert_eq!(fault.to_string(), "0x3 is not a valid whence");
}

#[test]
fn bounds_and_alignment_are_exact() {
    let mut guest = Guest::new();
    let fault = |fault| Err(Stop::Fault(fault));
    check! {
        guest.fd_filestat_get(ROOT, END - 64);
        guest.fd_prestat_get(ROOT, 4);
    }
    assert_eq!(attempt!(guest.fd_filestat_get(ROOT, END - 56)), fault(Fault::OutOfBounds { address: 65480, size: 64 }));
    assert_eq!(attempt!(guest.fd_filestat_get(ROOT, 4)), fault(Fault::Misaligned { address: 4, alignment: 8 }));
    assert_eq!(attempt!(guest.fd_write(1, 0, 1 << 29, OUT)), fault(Fault::OutOfBounds { address: 0, size: 1 << 32 }));
}

#[test]
fn random_arguments_cause_no_panic() {
    // These would wait, or fill the disk.
    let calls: Vec<_> = CALLS.iter().filter(|call| !["poll_oneoff", "fd_allocate"].contains(&call.name)).collect();
    let mut outcomes = [0; 3];
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut guest = Guest::new();
        guest.open("file", 0, READ | WRITE, 0);
        for _ in 0..1000 {
            guest.memory[..16].copy_from_slice(b"filedir\0\x08\0\0\0\x04\0\0\0");
            let call = rng.choice(&calls).unwrap();
            let words = [0, 0, 1, 2, 3, 3, 3, 4, 4, 8, END - 1, END, 1 << 31, 0xffff_ffff, 1 << 63, u64::MAX];
            let args: Vec<_> = call.params.iter().map(|_| rng.choice(words).unwrap()).collect();
            outcomes[guest.run(call.name, &args).map_or(2, |errno| usize::from(errno != 0))] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "successes, errors, stops: {outcomes:?}");
}

#[test]
fn a_request_that_would_take_much_of_the_hosts_memory_or_time_is_refused() {
    let mut guest = Guest::new();
    guest.memory = vec![0; 9 << 20];
    check! {
        guest.poll_oneoff(0, 0, 65537, OUT) => INVAL;
        guest.fd_write(1, 0, (1 << 20) + 1, OUT) => INVAL;
        guest.path_create_directory(ROOT, "./".repeat(2048).as_str()) => NAMETOOLONG;
    }
}
