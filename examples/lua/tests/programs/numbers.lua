-- Each operator on each pair of awkward numbers, often enough to be compiled.
function show(x) if x ~= x then return nil end return x end
function order(x, y) return (x < y and 1 or 0) + (x <= y and 2 or 0) + (x == y and 4 or 0) end
function mix(sum, x)
  if x ~= x then return sum + 1 end
  if x > 1e18 or x < -1e18 then return sum * 3 + (x > 0 and 2 or 3) end
  return sum * 31 + math.floor(x) + math.floor(x % 1 * 4096)
end
local min, max = 0x8000000000000000, 0x7fffffffffffffff
local all = {0, 1, -1, 7, -7, 3, max, min, 9007199254740993, 0.0, -0.0, 0.1, -2.5, 3.0, 9007199254740992.0,
  9223372036854775808, -9223372036854775808, 1e308, 1 / 0, -1 / 0, 0 / 0}
for i = 1, #all do
  local x, sum = all[i], 0
  for j = 1, #all do
    local y = all[j]
    sum = mix(mix(mix(mix(sum, x + y), x - y), x * y), x / y) * 8 + order(x, y)
    if y ~= 0 then sum = mix(mix(sum, x // y), x % y) end
  end
  print(show(x), show(-x), show(math.floor(x)), show(math.sqrt(x)), show(x // 4), show(x % 4), show(x % -3), sum)
end
print(1e15, 1e14, 123456789012345.0, 0.1 + 0.2, 1e-5, 100 / 3, 2e100, 5 // 0.0, -5 % (1 / 0), 0 / 0, 1 % 0.0)
print(0xA, 0x.8p1, 0x10p-1, 3., .5, 1E+2, 0xffffffffffffffffff, 9223372036854775807, 9223372036854775808)

-- Lua subtracts a literal zero by adding it.
for i = 1, 120 do
  local zero, negative = 0, -0.0
  local signs = {negative - 0, negative - (1 - 1), negative - zero, negative - 0.0}
  if i % 119 == 1 then print(signs[1], signs[2], signs[3], signs[4]) end
end
