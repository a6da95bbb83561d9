//! The host's resource limits and signals. They belong to a whole process, so each test runs in one of its own.

#![expect(unsafe_code, reason = "the tests act as a host that sets up its own signals")]

use std::io::pipe;
use std::{env, mem, ptr, thread};

use rustix::process::{Resource, Rlimit, setrlimit};

use super::*;

/// Runs the calling test again in a new process. Only there does this return true.
fn is_alone() -> bool {
    const MARK: &str = "SHEERLEG_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = sheerleg_testing::command(env::current_exe().unwrap());
    let output = command.args(["--exact", thread::current().name().unwrap()]).env(MARK, "").output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    false
}

fn limit(resource: Resource, most: u64) {
    setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) }).unwrap();
}

#[test]
fn standard_streams_take_no_descriptors() {
    if is_alone() {
        limit(Resource::Nofile, 3);
        assert!(pipe().is_err());
        Wasi::builder().build().unwrap();
        Wasi::builder().inherit_stdio().build().unwrap();
    }
}

#[test]
fn subscriptions_may_outnumber_the_limit_on_descriptors() {
    if is_alone() {
        limit(Resource::Nofile, 32);
        let mut guest = Guest::new();
        let (fd, on_read) = (guest.open("file", 0, READ, 0), 1);
        let subscriptions = guest.place_words(&[0, on_read, fd, 0, 0, 0].repeat(500));
        check! { guest.poll_oneoff(subscriptions, BUFFER, 500, OUT); }
        assert_eq!(guest.u32(OUT), 500);
    }
}

#[test]
fn a_file_past_the_limit_on_size_is_the_guests_error() {
    if is_alone() {
        let mut guest = Guest::with(Wasi::builder().stdout(tempfile::tempfile().unwrap()));
        let fd = guest.open("file", TRUNCATE, WRITE, 0);
        limit(Resource::Fsize, 4);
        for fd in [1, fd] {
            check! { guest.fd_write(fd, ["too long"], OUT); }
            assert_eq!(guest.u32(OUT), 4);
            check! { guest.fd_write(fd, ["long"], OUT) => FBIG; }
        }
        check! {
            guest.fd_pwrite(fd, ["x"], 9, OUT) => FBIG;
            guest.fd_filestat_set_size(fd, 9) => FBIG;
            guest.fd_allocate(fd, 0, 9) => FBIG;
        }
    }
}

/// Rust's `main` ignores SIGPIPE, but a host in another language may not.
#[test]
fn a_closed_pipe_is_the_guests_error_and_the_hosts_signals_stay_its_own() {
    if !is_alone() {
        return;
    }
    let mut guest = Guest::with(Wasi::builder().stdout(pipe().unwrap().1));
    // SAFETY: the sets are valid, and nothing else runs in this process.
    unsafe {
        let [mut only_pipe, mut found] = [mem::zeroed(); 2];
        libc::sigaddset(&mut only_pipe, libc::SIGPIPE);
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        check! { guest.fd_write(1, ["unheard"], OUT) => PIPE; }
        libc::pthread_sigmask(libc::SIG_BLOCK, &only_pipe, &mut found);
        assert_eq!(libc::sigismember(&found, libc::SIGPIPE), 0, "the mask was restored");

        for has_its_own in [false, true] {
            if has_its_own {
                libc::raise(libc::SIGPIPE);
            }
            check! { guest.fd_write(1, ["unheard"], OUT) => PIPE; }
            let waiting = libc::sigtimedwait(&only_pipe, ptr::null_mut(), &mem::zeroed());
            assert_eq!(waiting == libc::SIGPIPE, has_its_own);
        }
    }
}
