;; A loop calls through a table that has only two functions of the call's type, so both are inlined.
(module
  (type $step (func (param i32 i32) (result i32)))
  (table funcref (elem $mix $add))
  (func $mix (type $step) (i32.xor (i32.rotl (local.get 0) (i32.const 5)) (local.get 1)))
  (func $add (type $step) (i32.add (local.get 0) (local.get 1)))
  (func (export "run") (param $n i32) (result i32) (local $x i32)
    (loop $again
      (local.set $x (call_indirect (type $step) (local.get $x) (local.get $n) (i32.and (local.get $n) (i32.const 1))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $x)))
