-- Pushing and popping with #.
local stack, total = {}, 0
for round = 1, 600000 do
  for i = 1, round % 13 do stack[#stack + 1] = i end
  while #stack > 0 do
    total = total + stack[#stack]
    stack[#stack] = nil
  end
end
print(total)
