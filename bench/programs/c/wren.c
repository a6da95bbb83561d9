/* Wren: method calls, fields, lists, maps, strings and fibers in a bytecode interpreter with NaN-boxed values. */
#include "wren.h"
#include <stdio.h>

static const char *SCRIPT =
    "class Vector {\n"
    "  construct new(x, y) {\n _x = x\n _y = y\n }\n"
    "  x { _x }\n y { _y }\n"
    "  +(other) { Vector.new(_x + other.x, _y + other.y) }\n"
    "  *(factor) { Vector.new(_x * factor, _y * factor) }\n"
    "}\n"
    "class Queens {\n"
    "  static count(n, row, columns, left, right) {\n"
    "    if (row == n) return 1\n var total = 0\n"
    "    for (column in 0...n) {\n"
    "      var bit = 1 << column\n"
    "      if (((columns | left | right) & bit) == 0) {\n"
    "        total = total + count(n, row + 1, columns | bit, (left | bit) << 1, (right | bit) >> 1)\n"
    "      }\n }\n return total\n }\n"
    "}\n"
    "System.print(Queens.count(10, 0, 0, 0, 0))\n"
    "var at = Vector.new(1, 0)\n var speed = Vector.new(0, 1)\n"
    "for (step in 1..450000) {\n speed = speed + at * -0.001\n at = at + speed * 0.001\n }\n"
    "System.print((at.x * 1e6).floor)\n"
    "var numbers = Fiber.new {\n var x = 1\n while (true) Fiber.yield(x = x * 48271 % 2147483647)\n }\n"
    "var counts = {}\n"
    "for (i in 1..100000) {\n var word = \"w%(numbers.call() % 9000)\"\n counts[word] = (counts[word] || 0) + 1\n }\n"
    "var list = (1..60000).map {|i| numbers.call() }.where {|x| x % 3 != 0 }.toList.sort()\n"
    "System.print([counts.count, counts[\"w77\"], list[777]])\n";

static void write(WrenVM *vm, const char *text) { fputs(text, stdout); }

static void complain(WrenVM *vm, WrenErrorType type, const char *module, int line, const char *message) {
  fprintf(stderr, "line %d: %s\n", line, message);
}

int main(void) {
  WrenConfiguration configuration;
  wrenInitConfiguration(&configuration);
  configuration.writeFn = write;
  configuration.errorFn = complain;
  return wrenInterpret(wrenNewVM(&configuration), "main", SCRIPT);
}
