-- Borders of tables with holes, keys outside the array, and garbage.
print(#{1, 2, nil, 4}, #{1, nil, 3, nil}, #{nil, nil, 3}, #{nil}, #{})
local seed, t, borders = 42, {}, 0
for i = 1, 6000 do
  seed = (seed * 1103515245 + 12345) % 2147483648
  local key, action = seed // 256 % (i % 300 // 4 + 2) - 1, seed // 65536 % 8
  if action < 3 then t[key] = {i}
  elseif action == 3 then t[key + 0.0] = nil
  elseif action == 4 then t[#t + 1] = {i}
  elseif action == 5 then t[#t] = nil
  elseif t[key] then borders = borders + t[key][1] end
  borders = (borders * 7 + #t) % 1000003
  if i % 300 == 0 then
    print(#t, borders)
    t = i % 600 == 0 and {} or {nil, {2}, {3}}
  end
end

local backward, far = {}, {}
for i = 500, 1, -1 do
  backward[i] = i
  far[i * 1000000007] = {i}
end
print(#backward, #far, far[77 * 1000000007][1], far[1.5], far[true], far[nil], far[far])

local ring = {0}
ring[2] = ring
for i = 1, 20000 do
  ring[2] = {i, ring[2], {}}
  if i % 50 ~= 0 then ring[2] = ring[2][2] end
end
local node, sum = ring[2], 0
while node ~= ring do node, sum = node[2], sum + node[1] end
print(sum)

local i, a = 1, {}
i, a[i], a[i + 1] = i + 1, 20
print(i, a[1], a[2])

function last(n)
  if n % 3 == 0 then return n, 62 elseif n % 3 == 1 then return n end
end
function long(n)
  return {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
    30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, {n}; {51}, 52, last(n)}
end
sum = 0
for n = 1, 400 do
  local items = long(n)
  sum = sum + #items + items[50][1] * items[51][1] + items[52] + (items[54] or 0)
end
print(sum)
