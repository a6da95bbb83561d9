-- Ackermann's function and Euclid's algorithm.
function ackermann(m, n)
  if m == 0 then return n + 1 end
  if n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end
function gcd(a, b)
  if b == 0 then return a end
  return gcd(b, a % b)
end
local sum = 0
for i = 1, 500000 do sum = sum + gcd(i, 360360) end
print(ackermann(3, 9), sum)
