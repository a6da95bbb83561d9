-- Numeric for at its edges, and variables that change type in a loop.
function run(first, limit, step)
  local count, last = 0
  for i = first, limit, step do
    count, last = count + 1, i
    if count == 9 then break end
  end
  return count, last
end
local min, max = 0x8000000000000000, 0x7fffffffffffffff
local cases = {{1, 5, 2}, {5, 1, -2}, {1, 0, 1}, {max - 2, max, 1}, {min + 2, min, -1}, {min, max, max}, {max, min, min},
  {1, 3.7, 1}, {3, 0.2, -1}, {max - 1, 1e100, 1}, {max, 1e100, -1}, {min, -1e100, 1}, {1, 0 / 0, 1}, {1, 0 / 0, -1},
  {0.1, 0.5, 0.1}, {1, 2, 0.25}, {1.0, 3, 1}, {1, -1, -0.5}, {1.0, 0 / 0, 1}, {1e308, 1 / 0, 1e308}, {min, max, 1}}
for round = 1, 30 do
  for i = 1, #cases do
    local count, last = run(cases[i][1], cases[i][2], cases[i][3])
    if round % 29 == 1 then print(count, last) end
  end
end

local sum = 0
for i = 1, 300 do
  local before = i
  i = i / 2
  for i = i, i + 1 do sum = sum + i + before end
end
print(sum)

local a, b, c, d, e = 1, 2.5, true, nil, {}
for i = 1, 1003 do a, b, c, d, e = b, c, d, e, a end
print(#b, c, d, e, a)
