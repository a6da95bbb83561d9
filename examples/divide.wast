(module
  (func (export "divide") (param i32 i32) (result i32)
    (i32.div_s (local.get 0) (local.get 1))))

(assert_return (invoke "divide" (i32.const 84) (i32.const 2)) (i32.const 42))
(assert_trap (invoke "divide" (i32.const 1) (i32.const 0)) "integer divide by zero")
