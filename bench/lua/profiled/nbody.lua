-- Float arithmetic on fields. A body is its position, velocity and mass.
function advance(bodies, dt)
  for i = 1, #bodies do
    local a = bodies[i]
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = a[1] - b[1], a[2] - b[2], a[3] - b[3]
      local squared = dx * dx + dy * dy + dz * dz + 0.01
      local pull = dt / (squared * math.sqrt(squared))
      a[4], a[5], a[6] = a[4] - dx * b[7] * pull, a[5] - dy * b[7] * pull, a[6] - dz * b[7] * pull
      b[4], b[5], b[6] = b[4] + dx * a[7] * pull, b[5] + dy * a[7] * pull, b[6] + dz * a[7] * pull
    end
  end
  for i = 1, #bodies do
    local body = bodies[i]
    for axis = 1, 3 do body[axis] = body[axis] + dt * body[axis + 3] end
  end
end
local bodies = {{0, 0, 0, 0, 0, 0, 40}}
for i = 1, 5 do bodies[i + 1] = {i * 4, 0, i / 10, 0, math.sqrt(10 / i), 0, i / 100} end
for step = 1, 200000 do advance(bodies, 0.001) end
print(math.floor(bodies[2][1] * 1000))
