-- Branches that cannot be predicted, and two results.
function walk(n)
  local steps, peak = 0, n
  while n ~= 1 do
    if n % 2 == 0 then n = math.floor(n / 2) else n = 3 * n + 1 end
    if n > peak then peak = n end
    steps = steps + 1
  end
  return steps, peak
end
local longest, highest = 0, 0
for start = 1, 200000 do
  local steps, peak = walk(start)
  if steps > longest then longest = steps end
  if peak > highest then highest = peak end
end
print(longest, highest)
