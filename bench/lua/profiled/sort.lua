-- Quicksort, on an array built by appending.
function sort(items, low, high)
  if low >= high then return end
  local pivot, i, j = items[math.floor((low + high) / 2)], low, high
  while i <= j do
    while items[i] < pivot do i = i + 1 end
    while items[j] > pivot do j = j - 1 end
    if i <= j then
      items[i], items[j] = items[j], items[i]
      i, j = i + 1, j - 1
    end
  end
  sort(items, low, j)
  return sort(items, i, high)
end
local seed, check = 1, 0
for round = 1, 10 do
  local items = {}
  while #items < 100000 do
    seed = seed * 16807 % 2147483647
    items[#items + 1] = seed
  end
  sort(items, 1, #items)
  check = (check + items[round * 1000]) % 1000003
end
print(check)
