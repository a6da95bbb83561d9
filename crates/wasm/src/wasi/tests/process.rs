//! Arguments, environment, randomness, exit, sockets and the builder's errors.

use super::*;

#[test]
fn arguments_and_environment_are_c_strings() {
    let mut guest = Guest::with(Wasi::builder().args(["main", "", "é"]).env("A", "0").env("B", "x=y").env("A", "1"));
    check! { guest.args_sizes_get(OUT, OUT + 4); }
    assert_eq!((guest.u32(OUT), guest.u32(OUT + 4)), (3, 9));
    check! { guest.args_get(OUT, BUFFER); }
    assert_eq!([0, 4, 8].map(|at| guest.u32(OUT + at)), [BUFFER, BUFFER + 5, BUFFER + 6]);
    assert_eq!(guest.text(BUFFER, 9), "main\0\0é\0");

    check! { guest.environ_sizes_get(OUT, OUT + 4); }
    assert_eq!((guest.u32(OUT), guest.u32(OUT + 4)), (2, 10));
    check! { guest.environ_get(OUT, BUFFER); }
    assert_eq!([0, 4].map(|at| guest.u32(OUT + at)), [BUFFER, BUFFER + 6]);
    assert_eq!(guest.text(BUFFER, 10), "B=x=y\0A=1\0");
}

#[test]
fn nothing_is_inherited_by_default() {
    let mut guest = Guest { wasi: Wasi::builder().build().unwrap(), ..Guest::new() };
    guest.memory.fill(0xff);
    check! {
        guest.args_sizes_get(OUT, OUT + 4);
        guest.environ_sizes_get(OUT + 8, OUT + 12);
        guest.fd_read(0, [(BUFFER, 8)], OUT + 16);
        guest.fd_write(1, ["discarded"], OUT + 20);
        guest.args_get(1, END + 1);
        guest.fd_prestat_get(ROOT, OUT) => BADF;
    }
    assert_eq!(guest.words(OUT), [0, 0, 9 << 32]);
}

#[test]
fn the_builder_names_what_is_wrong() {
    let error = |builder: Builder| builder.build().unwrap_err().to_string();
    assert_eq!(error(Wasi::builder().args(["a\0b"])), r#"the argument "a\0b" holds a NUL byte"#);
    assert_eq!(error(Wasi::builder().env("A", "\0")), r#"the environment variable "A=\0" holds a NUL byte"#);
    assert_eq!(error(Wasi::builder().env("A=B", "")), r#""A=B" cannot name an environment variable"#);
    assert_eq!(error(Wasi::builder().env("", "")), r#""" cannot name an environment variable"#);
    let guest = Guest::new();
    for (path, cause) in [(guest.host("missing"), "No such file"), (guest.host("file"), "Not a directory")] {
        let message = error(Wasi::builder().dir(&path, "/"));
        assert!(message.starts_with(&format!("cannot open the folder {path:?}: {cause}")), "{message}");
    }
}

#[test]
fn random_bytes_fill_exactly_the_buffer() {
    let mut guest = Guest::new();
    check! {
        guest.random_get(BUFFER, 32);
        guest.random_get(BUFFER + 32, 32);
        guest.random_get(END, 0);
    }
    assert!(!guest.words::<8>(BUFFER).contains(&0));
    assert_ne!(guest.words::<4>(BUFFER), guest.words(BUFFER + 32));
    assert_eq!((guest.u64(BUFFER - 8), guest.u64(BUFFER + 64)), (0, 0));
}

#[test]
fn exit_keeps_the_status() {
    let mut guest = Guest::new();
    for status in [0, 7, 255] {
        assert_eq!(attempt!(guest.proc_exit(status)), Err(Stop::Exit(status as u32)));
    }
}

#[test]
fn there_are_no_signals_or_sockets() {
    let mut guest = Guest::new();
    check! {
        guest.sched_yield();
        guest.proc_raise(0) => NOTSUP;
    }
    for (fd, errno) in [(1, NOTSOCK), (ROOT, NOTSOCK), (CLOSED, BADF)] {
        check! {
            guest.sock_accept(fd, 0, OUT) => errno;
            guest.sock_recv(fd, [(BUFFER, 8)], 0, OUT, OUT + 4) => errno;
            guest.sock_send(fd, ["x"], 0, OUT) => errno;
            guest.sock_shutdown(fd, 1) => errno;
        }
    }
}
