;; Counts the primes below ten million with a sieve, and prints the count.
;;
;;     sheerleg run examples/primes.wat
;;     sheerleg run --invoke count_primes examples/primes.wat 1000
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))

  ;; Bytes 0 to 15 are for fd_write. The count's digits end at 32, where the text starts. The sieve starts at 64.
  (memory (export "memory") 256)
  (data (i32.const 32) " primes below 10000000\n")

  (func $count_primes (export "count_primes") (param $limit i32) (result i32)
    (local $n i32) (local $multiple i32) (local $count i32)
    (memory.fill (i32.const 64) (i32.const 0) (local.get $limit))
    (local.set $n (i32.const 2))
    (block $done
      (loop $candidates
        (br_if $done (i32.ge_u (local.get $n) (local.get $limit)))
        (if (i32.eqz (i32.load8_u offset=64 (local.get $n)))
          (then
            (local.set $count (i32.add (local.get $count) (i32.const 1)))
            (local.set $multiple (local.get $n))
            (loop $multiples
              (i32.store8 offset=64 (local.get $multiple) (i32.const 1))
              (local.set $multiple (i32.add (local.get $multiple) (local.get $n)))
              (br_if $multiples (i32.lt_u (local.get $multiple) (local.get $limit))))))
        (local.set $n (i32.add (local.get $n) (i32.const 1)))
        (br $candidates)))
    (local.get $count))

  (func $print_count (param $count i32)
    (local $start i32)
    (local.set $start (i32.const 32))
    (loop $digits
      (local.set $start (i32.sub (local.get $start) (i32.const 1)))
      (i32.store8 (local.get $start) (i32.add (i32.const 48) (i32.rem_u (local.get $count) (i32.const 10))))
      (br_if $digits (local.tee $count (i32.div_u (local.get $count) (i32.const 10)))))
    (i32.store (i32.const 0) (local.get $start))
    (i32.store (i32.const 4) (i32.sub (i32.const 55) (local.get $start)))
    (drop (call $fd_write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func $main (export "_start")
    (call $print_count (call $count_primes (i32.const 10000000)))))
