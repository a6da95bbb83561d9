"""shapes.py [NAME SIZE]: prints a module of a shape that has made compilers take minutes or gigabytes on real
programs, or that strains one of the optimizer's analyses. Without arguments, lists the shapes.

A module is WebAssembly text, or IR text where the shape needs stack slots.

Each module exports main(i32) -> i32. Its text grows linearly with SIZE (at most 40,000), and so
should compile time and memory.
"""

import random
import sys
from collections.abc import Callable, Iterator

Lines = Iterator[str]
SHAPES: dict[str, Callable[[int], Lines]] = {}
# These print IR, whose main(x) gives x times the size.
IR_SHAPES: dict[str, Callable[[int], Lines]] = {}
# A line that starts so is a function of its own, and no part of main.
FUNCTION = "(func "
# A condition that no compiler can fold, and that is almost never true.
RARELY = "local.get 1 local.get 0 i32.eq"


def shape(body: Callable[[int], Lines]) -> Callable[[int], Lines]:
    SHAPES[body.__name__.replace("_", "-")] = body
    return body


def ir_shape(text: Callable[[int], Lines]) -> Callable[[int], Lines]:
    IR_SHAPES[text.__name__.replace("_", "-")] = text
    return text


def function(name: str, body: str) -> str:
    """A function of two numbers, with locals 2 and 3 to spare, that gives local 1."""
    return f"{FUNCTION}${name} (param i32 i32) (result i32) (local i32 i32) {body} local.get 1)"


def call(name: str) -> str:
    return f"local.get 0 local.get 1 call ${name} local.set 1"


def more_locals(count: int) -> str:
    """Locals 3 to count + 2. Local 0 is the argument, 1 the result, 2 a spare."""
    return f"(local{' i32' * count})"


def mix(local: int, constant: int) -> str:
    return f"local.get {local} i32.const 31 i32.mul i32.const {constant} i32.add local.set {local}"


def bit(index: int) -> str:
    return f"local.get 0 local.get 1 i32.xor i32.const {1 << index % 31} i32.and"


def absorb(locals_: range) -> str:
    """Makes the result depend on each of these locals and on their order."""
    return "\n".join(f"local.get 1 i32.const 3 i32.rotl local.get {i} i32.add local.set 1" for i in locals_)


def switch(size: int) -> str:
    """Leaves one of the innermost `size` blocks, chosen by the result so far."""
    return f"local.get 1 i32.const {size} i32.rem_u br_table " + " ".join(map(str, range(size)))


def take_fuel(amount: int) -> str:
    """True until it has been run `amount` times. Counts in the spare local."""
    return f"local.get 2 i32.const 1 i32.add local.tee 2 i32.const {amount} i32.lt_u"


@shape
def alternating_calls(size: int) -> Lines:
    """One value passed as first and second argument in turn, through a long run of calls."""
    for i in range(size):
        yield f"local.get {i % 2} local.get {1 - i % 2} call $opaque local.set 1"


@shape
def state_switch(size: int) -> Lines:
    """A loop around a switch with many states, so that latch and exit have many predecessors."""
    yield "block $done loop $next" + " block" * size
    yield "local.get 2 br_table " + " ".join(map(str, range(size))) + " $done"
    for i in range(size):
        yield f"end {mix(1, i)} local.get 1 i32.eqz br_if $done {bit(i)}"
        yield f"if i32.const {i + 2} local.set 2 br $next end i32.const {i + 1} local.set 2 br $next"
    yield "end end"


@shape
def scopes(size: int) -> Lines:
    """Many scopes, each with a fresh variable and a diamond."""
    yield more_locals(size)
    for i in range(3, size + 3):
        yield f"local.get 1 local.set {i} {bit(i)} if local.get {i} local.get 0 call $opaque local.set {i}"
        yield f"else {mix(i, i)} end local.get {i} local.set 1"


@shape
def locals_and_loops(size: int) -> Lines:
    """Many variables that hold a value, and as many loops that each change one."""
    yield more_locals(size)
    for i in range(3, size + 3):
        yield f"local.get 1 i32.const 7 i32.and local.set {i} loop {mix(1, i)}"
        yield f"local.get {i} i32.const 1 i32.sub local.tee {i} i32.const 0 i32.gt_s br_if 0 end"


@shape
def early_exits(size: int) -> Lines:
    """A long chain that changes variables and may leave to the same label at every step."""
    yield more_locals(8) + " block $out"
    for i in range(size):
        yield f"local.get 0 local.get 1 i32.add local.set {3 + i % 8} {mix(1, i)} {RARELY} br_if $out"
    yield "end" + "".join(f" local.get 1 local.get {i} i32.xor local.set 1" for i in range(3, 11))


@shape
def live_across_calls(size: int) -> Lines:
    """Many values, all live across many calls and branches."""
    yield more_locals(size)
    for i in range(3, size + 3):
        yield f"local.get 0 i32.const {i} call $opaque local.set {i}"
        yield f"{bit(i)} if local.get 1 local.get 0 call $opaque local.set 1 end"
    for i in range(3, size + 3):
        yield f"local.get 1 local.get {i} i32.add local.set 1"


@shape
def nested_loops(size: int) -> Lines:
    """Loops nested very deeply."""
    for i in range(size):
        yield f"loop {mix(1, i)}"
    for _ in range(size):
        yield "local.get 2 i32.const 1 i32.add local.tee 2 local.get 0 i32.lt_u br_if 0 end"


@shape
def lexer(size: int) -> Lines:
    """A generated scanner: each state tests a character's range, then stays, skips ahead or is dispatched anew."""
    rng = random.Random(size)
    yield more_locals(2) + " local.get 0 local.set 1 block $done loop $next" + " block" * size
    yield "local.get 3 br_table " + " ".join(map(str, range(size)))
    for i in range(size):
        yield f"end loop {take_fuel(100_000)} i32.eqz br_if $done {mix(1, 2 * i + 1)}"
        yield "local.get 1 i32.const 9 i32.shr_u i32.const 255 i32.and local.tee 4"
        yield f"i32.const {rng.randrange(200)} i32.sub i32.const 26 i32.lt_u br_if 0 end"
        for bound in (40, 90) if i + 1 < size else ():
            yield f"local.get 4 i32.const {bound} i32.lt_u br_if {rng.randrange(min(size - 1 - i, 500))}"
        yield f"local.get 4 i32.const 200 i32.gt_u if i32.const {rng.randrange(size)} local.set 3 br $next end"
    yield "br $next end end"


@shape
def nested_conditionals(size: int) -> Lines:
    """Conditionals nested very deeply, with work on the way in and on the way out."""
    yield more_locals(8)
    for i in range(size):
        yield f"{mix(1, i)} {RARELY} i32.eqz if (result i32) {mix(3 + i % 8, i)}"
    yield "local.get 0"
    for i in range(size):
        yield f"else {mix(3 + i % 7, i)} i32.const {i} end i32.const 7 i32.rotl local.get {3 + i % 5} i32.add"
    yield "local.set 2 " + absorb(range(2, 11))


@shape
def else_if_ladder(size: int) -> Lines:
    """One value compared with many constants in turn."""
    yield f"i32.const {size} local.get 0 i32.sub local.set 2"
    for i in range(size):
        yield f"local.get 2 i32.const {i} i32.eq if local.get 0 i32.const {i} call $opaque local.set 1 else"
    yield "end " * size


@shape
def chain_into_switch(size: int) -> Lines:
    """A long chain that ends in a wide switch, whose targets the top also reaches. Hard on dominators."""
    yield "block $out" + " block" * size
    yield f"block local.get 0 local.tee 1 br_if 0 {switch(size + 1)} end"
    for i in range(size):
        yield f"{bit(i)} if {mix(1, i)} else {mix(1, 1)} end"
    yield switch(size)
    for i in range(size):
        yield f"end {mix(1, i)} br $out"
    yield "end"


def exit_after_each_local(size: int) -> Lines:
    yield more_locals(size) + " block $out"
    for i in range(3, size + 3):
        yield f"{mix(1, i)} local.get 1 local.get 0 i32.xor local.set {i} {RARELY} br_if $out"
    yield "end"


@shape
def live_locals_with_exits(size: int) -> Lines:
    """Each step changes a new variable and may exit, and all are read afterwards: size x size phi inputs."""
    yield from exit_after_each_local(size)
    yield absorb(range(3, size + 3))


@shape
def dead_locals_with_exits(size: int) -> Lines:
    """The same, but only eight of the variables are read afterwards."""
    yield from exit_after_each_local(size)
    yield absorb(range(3, size + 3, max(size // 8, 1)))


@shape
def locals_in_loop_nest(size: int) -> Lines:
    """Each loop of a deep nest changes its own variable, and all are read afterwards: size x size / 2 phis."""
    yield more_locals(size)
    for i in range(3, size + 3):
        yield f"loop {mix(i, i)}"
    for i in range(size):
        yield f"{take_fuel(20 + i)} local.get 2 local.get 0 i32.rem_u i32.eqz i32.and br_if 0 end"
    yield absorb(range(3, size + 3))


@shape
def huge_block(size: int) -> Lines:
    """Straight-line arithmetic, loads and stores on more values than there are registers."""
    rng = random.Random(size)
    yield more_locals(64)
    for i in range(size):
        a, b, c = (rng.randrange(3, 67) for _ in range(3))
        yield f"local.get 0 local.get 0 i32.load offset={4 * rng.randrange(8000)} local.get {a} i32.add"
        yield f"i32.const {i % 31 + 1} i32.rotl local.get {b} i32.xor i32.const {i} i32.add local.tee {c}"
        yield f"i32.store offset={4 * rng.randrange(8000)}"
    yield absorb(range(3, 67))


@shape
def loads_across_branches(size: int) -> Lines:
    """Many different loads, each followed by a branch that may store."""
    for i in range(size):
        yield f"local.get 0 i32.load offset={4 * i} local.get 1 i32.add local.set 1 {mix(1, i)}"
        yield f"{bit(i)} if local.get 0 local.get 1 i32.store offset={4 * (i + i % 3)} end"


@shape
def live_in_loop(size: int) -> Lines:
    """One loop with branches, in which many values are live and each changes."""
    yield more_locals(size) + " local.get 0 local.set 3 loop"
    for i in range(3, size + 3):
        yield f"local.get {i} local.get {3 + (i - 4) % size} i32.add i32.const {i} i32.xor local.set {i}"
        if i % 8 == 0:
            yield f"local.get {i} i32.const 4 i32.and if {mix(1, i)} end"
    yield f"{take_fuel(10)} br_if 0 end " + absorb(range(3, size + 3))


@shape
def rotation(size: int) -> Lines:
    """A loop that only rotates many values, so that its back edge is one long cycle of moves."""
    yield more_locals(size)
    for i in range(3, size + 3):
        yield f"local.get 0 i32.const {i} i32.mul local.set {i}"
    yield "loop local.get 3"
    for i in range(3, size + 2):
        yield f"local.get {i + 1} local.set {i}"
    yield f"local.set {size + 2} {take_fuel(10)} br_if 0 end " + absorb(range(3, size + 3))


@shape
def deep_stack(size: int) -> Lines:
    """Many values wait on the operand stack, across calls."""
    for i in range(size):
        yield f"local.get 0 i32.const {i} call $opaque"
    yield "i32.const 5 i32.rotl i32.add " * (size - 1) + "local.set 1"


@shape
def irreducible_machine(size: int) -> Lines:
    """States that jump anywhere by a constant through one dispatcher, as Go's do. Threaded, it is irreducible."""
    rng = random.Random(size)
    yield more_locals(9) + " local.get 0 local.set 3 block $done loop $next" + " block" * size
    yield "local.get 3 br_table " + " ".join(map(str, range(size))) + " $done"
    for i in range(size):
        yield f"end {mix(1, i)} {mix(4 + i % 8, i)} {take_fuel(100_000)} i32.eqz br_if $done {bit(i)}"
        yield f"if i32.const {rng.randrange(size)} local.set 3 br $next end"
        yield f"i32.const {rng.randrange(size)} local.set 3 br $next"
    yield "end end " + absorb(range(4, 12))


@shape
def chain_of_facts(size: int) -> Lines:
    """Many tests of the same two values, each of which dominates all later ones."""
    yield "local.get 0 i32.load local.set 2 block $out"
    for i in range(size):
        yield f"local.get 0 i32.const {i + 9} i32.eq br_if $out"
        yield f"local.get 2 i32.const {i} i32.add local.get 0 i32.const 1 i32.shl i32.const {size} i32.add"
        yield f"i32.gt_u br_if $out {mix(1, i)}"
    yield "end"


@shape
def chain_of_writes(size: int) -> Lines:
    """Many stores that are all apart, each followed by a load of what the first one wrote."""
    for i in range(size):
        yield f"local.get 0 local.get 1 i32.store offset={4 * i} {mix(1, i)}"
        yield "local.get 0 i32.load local.get 1 i32.xor local.set 1"


@shape
def chain_of_merges(size: int) -> Lines:
    """Many nested choices that store, each followed by a load that none of them changes."""
    for i in range(size):
        store = f"local.get 0 local.get 1 i32.store offset={8 + 4 * (i % 64)}"
        yield f"{bit(i)} if {bit(i + 1)} if {store} end else {store} end"
        yield f"local.get 0 i32.load local.get 1 i32.add local.set 1 {mix(1, i)}"


@shape
def chain_of_flags(size: int) -> Lines:
    """Many tests of a flag that the paths before have just set, which are all threaded."""
    for i in range(size):
        yield f"{bit(i)} if (result i32) {mix(1, i)} i32.const 1 else i32.const 0 end if {mix(1, 1)} end"


def counted_loop(index: int) -> str:
    """Sums an array, with a bounds check and an invariant branch. It counts in local 2."""
    return (
        "i32.const 0 local.set 2 block loop local.get 2 local.get 0 i32.ge_u br_if 1"
        f" local.get 2 i32.const {99 + index} i32.ge_u if unreachable end"
        f" local.get 0 i32.const {1 << index % 8} i32.and if {mix(1, index)} end"
        " local.get 2 i32.const 2 i32.shl i32.load local.get 1 i32.add local.set 1"
        " local.get 2 i32.const 1 i32.add local.set 2 br 0 end end"
    )


@shape
def small_loops(size: int) -> Lines:
    """Many small loops in one function."""
    yield from map(counted_loop, range(size))


@shape
def functions_of_loops(size: int) -> Lines:
    """A loop for every ten of the size, in functions that are small enough for each loop pass to copy them."""
    for first in range(0, size // 10, 50):
        yield function(f"loops{first}", " ".join(map(counted_loop, range(first, first + 50))))
        yield call(f"loops{first}")


@shape
def deep_wrappers(size: int) -> Lines:
    """Each function does nothing but call the one before it."""
    yield function("wrapper0", mix(1, 1))
    for i in range(1, size):
        yield function(f"wrapper{i}", call(f"wrapper{i - 1}"))
    yield call(f"wrapper{min(size - 1, 500)}")


@shape
def wide_call_tree(size: int) -> Lines:
    """Many calls in a loop of a small function, which calls a small function twice, and so on for ten levels."""
    yield function("level0", mix(1, 1))
    for i in range(1, 11):
        yield function(f"level{i}", f"{call(f'level{i - 1}')} {call(f'level{i - 1}')}")
    yield "loop " + " ".join(call(f"level{1 + i % 10}") for i in range(size)) + f" {take_fuel(2)} br_if 0 end"


@shape
def callers_of_a_call_tree(size: int) -> Lines:
    """A function for every ten of the size, each of which calls such a tree in a loop."""
    yield from filter(lambda line: line.startswith(FUNCTION), wide_call_tree(0))
    for i in range(size // 10):
        yield function(f"caller{i}", f"loop {mix(1, i)} {call('level10')} {take_fuel(2)} br_if 0 end")
        yield call(f"caller{i}")


@ir_shape
def slots_in_a_loop(size: int) -> Lines:
    """Many records on the stack, all of which a loop changes, and which all become registers."""
    yield "function main(x: i32) -> i32 {"
    for i in range(size):
        yield f"p{i} = stack_slot 8\nstore p{i}, i64 0"
    yield "jump again(x)\nagain(left: i32):"
    for i in range(size):
        yield f"a{i}: i32 = load p{i}, offset 4\nb{i} = add a{i}, 1\nstore p{i}, b{i}, offset 4"
    yield "less = sub left, 1\nbranch less, again(less), done\ndone:\ns0: i32 = const 0"
    for i in range(size):
        yield f"c{i}: i32 = load p{i}, offset 4\ns{i + 1} = add s{i}, c{i}"
    yield f"return s{size}\n}}"


@ir_shape
def slots_across_branches(size: int) -> Lines:
    """Many records on the stack, each of which is changed on one side of its own branch."""
    yield "function main(x: i32) -> i32 {\ns0: i32 = const 0"
    for i in range(size):
        yield f"p{i} = stack_slot 4\nstore p{i}, x\nc{i} = eq s{i}, -1\nbranch c{i}, set{i}, on{i}"
        yield f"set{i}:\nstore p{i}, i32 {i}\njump on{i}\non{i}:\na{i}: i32 = load p{i}\ns{i + 1} = add s{i}, a{i}"
    yield f"return s{size}\n}}"


@ir_shape
def inlined_slots(size: int) -> Lines:
    """Many calls of a function whose slot stays in memory, in functions that are small enough to inline it."""
    yield "function echo(x: i32, at: i64) -> i32 {\np = stack_slot 8\nq = add p, at"
    yield "store q, x\ny: i32 = load p\nreturn y\n}"
    firsts = range(0, size, 2000)
    for first in firsts:
        count = min(2000, size - first)
        yield f"function part{first}(x: i32, at: i64) -> i32 {{\ns0: i32 = const 0"
        yield from (f"y{i} = call echo(x, at)\ns{i + 1} = add s{i}, y{i}" for i in range(count))
        yield f"return s{count}\n}}"
    yield "function main(x: i32) -> i32 {\ns0: i32 = const 0"
    yield from (f"y{i} = call part{first}(x, 0)\ns{i + 1} = add s{i}, y{i}" for i, first in enumerate(firsts))
    yield f"return s{len(firsts)}\n}}"


def module_text(name: str, size: int) -> str:
    if name in IR_SHAPES:
        return "\n".join(["sir 1", *IR_SHAPES[name](size)])
    lines = list(SHAPES[name](size))
    body = "\n".join(line for line in lines if not line.startswith(FUNCTION))
    functions = "".join(f"\n{line}" for line in lines if line.startswith(FUNCTION))
    # $opaque is recursive, so that it stays a call.
    return f"""(module (memory 3)
(func $opaque (param i32 i32) (result i32)
  local.get 0 i32.eqz if i32.const 1 local.get 1 call $opaque return end
  local.get 0 i32.const 5 i32.rotl local.get 1 i32.add){functions}
(func (export "main") (param i32) (result i32) (local i32 i32)
{body}
local.get 1))"""


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(module_text(sys.argv[1], int(sys.argv[2])))
    else:
        print("\n".join(f"{name:24}{body.__doc__}" for name, body in (SHAPES | IR_SHAPES).items()))
