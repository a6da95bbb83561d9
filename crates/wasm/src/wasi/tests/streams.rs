//! Standard input, output and error.

use std::io::{Read, Seek, Write, pipe, read_to_string};

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::*;

#[test]
fn data_passes_unbuffered() {
    let [(stdin, mut input), (mut output, stdout), (errors, stderr)] = [(); 3].map(|()| pipe().unwrap());
    let mut guest = Guest::with(Wasi::builder().stdin(stdin).stdout(stdout).stderr(stderr));
    input.write_all(b"question").unwrap();
    check! { guest.fd_read(0, [(BUFFER, 99)], OUT); }
    assert_eq!(guest.received(), "question");
    check! {
        guest.fd_write(1, ["answer"], OUT);
        guest.fd_write(2, ["warning"], OUT);
        guest.fd_close(2);
    }
    let mut answer = [0; 6];
    output.read_exact(&mut answer).unwrap();
    assert_eq!((&answer, read_to_string(errors).unwrap().as_str()), (b"answer", "warning"));

    drop((input, output));
    check! {
        guest.fd_read(0, [(BUFFER, 99)], OUT);
        guest.fd_write(1, ["unheard"], OUT) => PIPE;
    }
    assert_eq!(guest.received(), "");
}

#[test]
fn by_default_input_is_empty_and_output_is_discarded() {
    let mut guest = Guest::new();
    check! { guest.fd_write(1, ["un", "heard"], OUT); }
    assert_eq!(guest.u32(OUT), 7);
    check! {
        guest.fd_read(0, [(BUFFER, 99)], OUT);
        guest.fd_pread(0, [(BUFFER, 1)], 0, OUT) => SPIPE;
        guest.fd_write(0, ["x"], OUT) => BADF;
    }
    assert_eq!(guest.received(), "");
}

#[test]
fn an_input_file_has_a_size_and_positions_from_where_it_was_handed_over() {
    for before in ["", "the host's own"] {
        let mut stdin = tempfile::tempfile().unwrap();
        write!(stdin, "{before}0123456789").unwrap();
        stdin.seek_relative(-10).unwrap();
        let mut guest = Guest::with(Wasi::builder().stdin(stdin));
        check! { guest.fd_filestat_get(0, OUT); }
        assert_eq!([guest.u64(OUT + 16), guest.u64(OUT + 32)], [IS_FILE, 10]);
        let (seek, tell) = (1 << 2, 1 << 5);
        check! { guest.fd_fdstat_get(0, OUT); }
        assert_eq!(guest.words(OUT), [IS_FILE, READ | seek | tell]);
        for (offset, whence, position, text) in [(4, 0, 4, "456"), (-2, 1, 5, "567"), (-1, 2, 9, "9"), (0, 0, 0, "012")]
        {
            check! { guest.fd_seek(0, offset, whence, OUT); }
            assert_eq!(guest.u64(OUT), position);
            check! { guest.fd_read(0, [(BUFFER, 3)], OUT); }
            assert_eq!(guest.received(), text);
        }
        check! { guest.fd_pread(0, [(BUFFER, 2)], 1, OUT); }
        assert_eq!(guest.received(), "12");
        check! {
            guest.fd_seek(0, -1, 0, OUT) => INVAL;
            guest.fd_seek(0, -4, 1, OUT) => INVAL;
            guest.fd_seek(0, -11, 2, OUT) => INVAL;
            guest.fd_pread(0, [(BUFFER, 1)], u64::MAX, OUT) => INVAL;
            guest.fd_write(0, ["x"], OUT) => BADF;
            guest.fd_filestat_set_size(0, 0) => BADF;
            guest.fd_advise(0, 0, 0, 1);
            guest.fd_tell(0, OUT);
        }
        assert_eq!(guest.u64(OUT), 3);
    }
}

#[test]
fn a_pipe_or_an_output_file_has_no_positions() {
    let mut guest = Guest::with(Wasi::builder().stdin(pipe().unwrap().0).stdout(tempfile::tempfile().unwrap()));
    check! {
        guest.fd_read(1, [(BUFFER, 1)], OUT) => BADF;
        guest.fd_pread(0, [(BUFFER, 1)], 0, OUT) => SPIPE;
        guest.fd_pwrite(1, ["x"], 0, OUT) => SPIPE;
        guest.fd_seek(1, 0, 0, OUT) => SPIPE;
        guest.fd_tell(0, OUT) => SPIPE;
        guest.fd_filestat_set_times(1, 0, 0, 1) => BADF;
        guest.fd_fdstat_set_rights(1, 0, 0) => BADF;
        guest.fd_filestat_get(1, OUT);
    }
    assert_eq!(guest.words(OUT), [0; 8]);
}

#[test]
fn a_stream_stops_blocking_for_the_guest_alone() {
    let [(stdin, mut input), (output, stdout)] = [(); 2].map(|()| pipe().unwrap());
    let mut guest = Guest::with(Wasi::builder().stdin(stdin.try_clone().unwrap()).stdout(stdout.try_clone().unwrap()));
    check! {
        guest.fd_fdstat_set_flags(0, NONBLOCK);
        guest.fd_fdstat_set_flags(1, NONBLOCK);
        guest.fd_fdstat_set_flags(1, SYNC) => INVAL;
        guest.fd_fdstat_set_flags(2, NONBLOCK) => NOTSUP;
        guest.fd_read(0, [(BUFFER, 9)], OUT) => AGAIN;
        guest.fd_fdstat_get(0, OUT);
    }
    assert_eq!(guest.u32(OUT), NONBLOCK << 16);
    assert!([fcntl_getfl(&stdin), fcntl_getfl(&stdout)].iter().all(|flags| !flags.unwrap().contains(OFlags::NONBLOCK)));

    input.write_all(b"late").unwrap();
    drop(input);
    for text in ["late", ""] {
        check! { guest.fd_read(0, [(BUFFER, 9)], OUT); }
        assert_eq!(guest.received(), text);
    }

    let mut written = 0;
    while attempt!(guest.fd_write(1, [(BUFFER, 0x6fff); 8], OUT)) != Ok(AGAIN) {
        written += guest.u32(OUT);
    }
    drop((guest, stdout));
    assert!(written > 0 && read_to_string(output).unwrap().len() as u64 == written);
}

#[test]
fn a_full_non_blocking_pipe_loses_nothing() {
    let (output, stdout) = pipe().unwrap();
    fcntl_setfl(&stdout, OFlags::NONBLOCK).unwrap();
    let mut guest = Guest::with(Wasi::builder().stdout(stdout));
    let reader = std::thread::spawn(|| read_to_string(output).unwrap().len() as u64);
    let mut written = 0;
    while written < 1 << 22 {
        check! { guest.fd_write(1, [(BUFFER, 0x7000); 8], OUT); }
        written += guest.u32(OUT);
    }
    drop(guest);
    assert_eq!(reader.join().unwrap(), written);
}

#[test]
fn the_guest_cannot_close_the_hosts_streams() {
    let mut guest = Guest::with(Wasi::builder().inherit_stdio());
    check! { guest.fd_close(2); }
    rustix::fs::fstat(std::io::stderr()).unwrap();
}
