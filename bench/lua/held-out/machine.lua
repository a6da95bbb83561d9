-- A stack machine, whose values are integers and floats.
function run(code, rounds)
  local pc, sum, top, stack = 1, 0, 0, {}
  while true do
    local op = code[pc]
    pc = pc + 1
    if op == 1 then top, pc, stack[top + 1] = top + 1, pc + 1, code[pc]
    elseif op == 2 then top, stack[top - 1] = top - 1, stack[top - 1] + stack[top]
    elseif op == 3 then top, stack[top - 1] = top - 1, stack[top - 1] * stack[top]
    elseif op == 4 then top, sum = top - 1, (sum + stack[top]) % 1009
    elseif op == 5 then stack[top] = stack[top] / 2
    elseif rounds > 0 then rounds, pc = rounds - 1, 1
    else return sum end
  end
end
print(math.floor(run({1, 3, 1, 4.5, 2, 1, 2, 3, 5, 4, 1, 7, 1, 2, 3, 4, 0}, 1000000)))
