-- Conway's game, on a torus indexed from 0.
function neighbours(grid, n, x, y)
  local count = 0
  for dy = -1, 1 do
    for dx = -1, 1 do
      if (dx ~= 0 or dy ~= 0) and grid[(y + dy) % n][(x + dx) % n] then count = count + 1 end
    end
  end
  return count
end
local n, grid, births = 60, nil, 0
for generation = 0, 250 do
  local new = {}
  for y = 0, n - 1 do
    new[y] = {}
    for x = 0, n - 1 do
      local count = grid and neighbours(grid, n, x, y) or (x * x * 7 + y * x + y) % 11 % 4
      new[y][x] = count == 3 or (count == 2 and grid ~= nil and grid[y][x])
      if count == 3 then births = births + 1 end
    end
  end
  grid = new
end
print(births)
