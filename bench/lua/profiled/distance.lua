-- Edit distance, with rows that start at 0.
function least(a, b, c)
  if b < a then a = b end
  return c < a and c or a
end
function word(length, seed)
  local letters = {}
  for i = 1, length do letters[i] = (i * i * seed + i) % 7 end
  return letters
end
function distance(a, b)
  local above = {}
  for j = 0, #b do above[j] = j end
  for i = 1, #a do
    local row = {}
    row[0] = i
    for j = 1, #b do
      row[j] = least(above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i] == b[j] and 0 or 1))
    end
    above = row
  end
  return above[#b]
end
local total = 0
for round = 1, 10 do total = total + distance(word(1000, round), word(1000, round + 3)) end
print(total)
