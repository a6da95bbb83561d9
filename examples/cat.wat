;; Prints the file that its argument names, in the first folder that it is given. A failure exits with WASI's error number.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args_get (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $proc_exit (param i32)))
  ;; 0 and 4: results. 8: one buffer's address and size. 16: the arguments' addresses. 1024: their text, then the buffer.
  (memory (export "memory") 1)

  (func $check (param $error i32)
    (if (local.get $error) (then (call $proc_exit (local.get $error)))))

  (func (export "_start") (local $name i32) (local $file i32)
    (call $check (call $args_sizes_get (i32.const 0) (i32.const 4)))
    (if (i32.ne (i32.load (i32.const 0)) (i32.const 2)) (then (call $proc_exit (i32.const 28))))
    (call $check (call $args_get (i32.const 16) (i32.const 1024)))
    (local.set $name (i32.load (i32.const 20)))
    (call $check (call $path_open (i32.const 3) (i32.const 1)
      (local.get $name) (i32.sub (i32.add (i32.const 1023) (i32.load (i32.const 4))) (local.get $name))
      (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 0)))
    (local.set $file (i32.load (i32.const 0)))
    (i32.store (i32.const 8) (i32.const 1024))
    (loop $more
      (i32.store (i32.const 12) (i32.const 4096))
      (call $check (call $fd_read (local.get $file) (i32.const 8) (i32.const 1) (i32.const 12)))
      (call $check (call $fd_write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 0)))
      (br_if $more (i32.load (i32.const 12))))))
