//! The table against the specification's signatures.

use super::super::calls::{Call, MODULE};
use super::*;

/// Each digit is the width in bytes of a parameter or of the result.
const SIGNATURES: &str = "
    args_get(44):4 args_sizes_get(44):4 environ_get(44):4 environ_sizes_get(44):4 clock_res_get(44):4
    clock_time_get(484):4 fd_advise(4884):4 fd_allocate(488):4 fd_close(4):4 fd_datasync(4):4 fd_fdstat_get(44):4
    fd_fdstat_set_flags(44):4 fd_fdstat_set_rights(488):4 fd_filestat_get(44):4 fd_filestat_set_size(48):4
    fd_filestat_set_times(4884):4 fd_pread(44484):4 fd_prestat_get(44):4 fd_prestat_dir_name(444):4
    fd_pwrite(44484):4 fd_read(4444):4 fd_readdir(44484):4 fd_renumber(44):4 fd_seek(4844):4 fd_sync(4):4
    fd_tell(44):4 fd_write(4444):4 path_create_directory(444):4 path_filestat_get(44444):4
    path_filestat_set_times(4444884):4 path_link(4444444):4 path_open(444448844):4 path_readlink(444444):4
    path_remove_directory(444):4 path_rename(444444):4 path_symlink(44444):4 path_unlink_file(444):4
    poll_oneoff(4444):4 proc_exit(4) proc_raise(4):4 sched_yield():4 random_get(44):4 sock_accept(444):4
    sock_recv(444444):4 sock_send(44444):4 sock_shutdown(44):4";

#[test]
fn has_every_call_with_its_signature() {
    let signature = |call: &Call| {
        let params: String =
            call.params.iter().map(|&param| if param == crate::ValType::I32 { '4' } else { '8' }).collect();
        format!("{}({params}){}", call.name, if call.returns_errno { ":4" } else { "" })
    };
    let mut found: Vec<_> = CALLS.iter().map(signature).collect();
    let mut specified: Vec<_> = SIGNATURES.split_whitespace().collect();
    found.sort();
    specified.sort();
    assert_eq!(found, specified, "{MODULE}");
}

#[test]
fn ignores_the_upper_half_of_an_i32() {
    let mut guest = Guest::new();
    let junk = 0xdead_beef_u64 << 32;
    check! { guest.fd_prestat_dir_name(junk | ROOT, junk | BUFFER, junk | 5); }
    assert_eq!(guest.text(BUFFER, 5), "/data");
}
