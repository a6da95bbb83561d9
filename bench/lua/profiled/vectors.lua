-- Short-lived tables in small functions.
function add(a, b) return {a[1] + b[1], a[2] + b[2]} end
function scale(a, by) return {a[1] * by, a[2] * by} end
function length(a) return math.sqrt(a[1] * a[1] + a[2] * a[2]) end
local position, velocity, farthest = {1, 0}, {0, 1.1}, 0
for step = 1, 1500000 do
  local distance = length(position)
  velocity = add(velocity, scale(position, -0.001 / (distance * distance * distance)))
  position = add(position, scale(velocity, 0.001))
  if distance > farthest then farthest = distance end
end
print(math.floor(farthest * 1000))
