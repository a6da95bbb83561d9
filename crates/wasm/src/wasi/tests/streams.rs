//! Standard input, output and error.

use std::io::{Read, Write, pipe, read_to_string};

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
fn a_file_given_as_a_stream_is_only_a_stream() {
    let [stdin, stdout] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    let mut guest = Guest::with(Wasi::builder().stdin(stdin).stdout(stdout));
    check! {
        guest.fd_write(0, ["x"], OUT) => BADF;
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
fn a_full_non_blocking_pipe_loses_nothing() {
    let (output, stdout) = pipe().unwrap();
    rustix::fs::fcntl_setfl(&stdout, rustix::fs::OFlags::NONBLOCK).unwrap();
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
