-- A queue whose keys drift out of the array.
local queue, head, sum = {}, 1, 0
for tail = 1, 2000000 do
  queue[tail] = {tail}
  if tail > 100 then
    sum = sum + queue[head][1]
    queue[head], head = nil, head + 1
  end
end
print(sum)
