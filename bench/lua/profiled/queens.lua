-- Backtracking, with tables of booleans.
function place(row, n, columns, rising, falling)
  if row > n then return 1 end
  local count = 0
  for column = 1, n do
    local up, down = row + column, row - column + n
    if not (columns[column] or rising[up] or falling[down]) then
      columns[column], rising[up], falling[down] = true, true, true
      count = count + place(row + 1, n, columns, rising, falling)
      columns[column], rising[up], falling[down] = false, false, false
    end
  end
  return count
end
print(place(1, 12, {}, {}, {}))
