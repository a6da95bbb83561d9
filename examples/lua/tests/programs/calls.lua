-- Lists of values, tail calls, deep recursion and redefinition.
function some(n)
  if n == 0 then return end
  return n, some(n - 1)
end
function third(a, b, c) return c end
local sum = 0
for i = 1, 600 do
  local a, b, c = some(i % 5)
  sum = sum + (a or 0) + (b or 10) + (c or 100) + #{0, some(i % 23)} + (third(some(i % 4)) or 7) + #{(some(3))}
end
print(sum, #{some(300)}, some(3))
print(some(0))
print((some(0)), some(2), nil)

function even(n) if n == 0 then return true end return odd(n - 1) end
function odd(n) if n == 0 then return false end return even(n - 1) end
print(even(1100001))

function depth(n, t)
  if n == 0 then return 0 end
  return depth(n - 1, t) + t[1]
end
print(depth(150000, {2}))

function many(a, b, c, d, e, f, g, h, n)
  if n == 0 then return a[1] + b + c + d + e + f + g + h[1] end
  return 1 + many({h[1]}, c, d, e, f, g, b + 0.5, {a[1] + 1}, n - 1)
end
print(many({1}, 2, 3, 4, 5, 6, 7, {8}, 500))

-- The callee is looked up before its arguments run.
function pick(x) return x end
function swap(i)
  if i == 400 then function pick(x) return -x end end
  return i
end
sum = 0
for i = 1, 800 do sum = sum + pick(swap(i)) end
print(sum)
