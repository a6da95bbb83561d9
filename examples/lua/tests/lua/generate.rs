//! Seeded programs that end, seldom fail, and change their types, callees and table shapes while they are hot.

use fastrand::Rng;

const FUNCTIONS: usize = 4;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "7", "8", "-1", "-5", "100", "1000003", "0.5", "2.0", "-0.0", "-2.5", "1e15", "1e308", "0.1",
    "9007199254740993", "9007199254740992.0", "0x7fffffffffffffff", "0x8000000000000000", "9223372036854775808",
];

#[rustfmt::skip]
const RANGES: &[&str] = &[
    "1, 3", "0, 4, 2", "5, 1, -2", "3, 1", "1, 2.5", "4, 1.5, -1", "1, 2, 0.5", "1.0, 3", "2, 0.5, -0.75", "1, n % 4",
    "n % 3, 3, n % 2 + 1", "2, 1, n % 2 * 2 - 1", "0x7ffffffffffffffd, 0x7fffffffffffffff", "0x7ffffffffffffffe, 1e100",
    "0x8000000000000002, 0x8000000000000000, -1", "1, 0x7fffffffffffffff, 0x4000000000000000", "1, 0 / 0",
];

#[rustfmt::skip]
const KEYS: &[&str] = &[
    "1", "2", "n % 7", "n % 33 - 1", "#$T", "#$T + 1", "#$T % 40 + 1", "n % 4 + 1.0", "n * 5 % 19", "n", "40 - n",
    "n % 3 * 0x3fffffffffffffff",
];

/// The sign of a NaN is not defined, and a table's address differs between runs.
const PRELUDE: &str = "\
function show(x) if x ~= x then return false end return x end
function summary(t) local count = 0 for i = -2, 40 do if t[i] then count = count + i end end return #t, count end
function nonzero(x) if x == 0 then return 1 end return x end
function spread(count, x) if count > 0 then return x, spread(count - 1, x + 1) end end
function nest(depth, x) if depth == 0 then return {nil, x} end return {nest(depth - 1, x + 1), x, {}} end
function unnest(list) if not list then return 0 end return unnest(list[1]) + list[2] end
";

/// Every function, and the file, has numbers `a`, `b` and `c`, a counter `n`, a value `v` that is not a table,
/// tables `t` and `u` of numbers and holes, and a table `g` of two such tables and perhaps a list.
pub fn program(seed: u64, depth: u32) -> String {
    let mut it = Generator { rng: Rng::with_seed(seed), callable: 0, loops: 0, functions: 0, depth };
    let mut text = PRELUDE.to_owned();
    for index in 0..FUNCTIONS {
        text += &it.function(index);
    }
    it.callable = FUNCTIONS;
    text += "local a, b, c, v, t, u, g = 1, 2, 0.5, nil, {}, {1, 2, 3}, {{}, {4}}\n";
    // A large heap is collected in another way under stress.
    text += it.pick(&["local ballast = {}\n", "local ballast = nest(200, 0)\n"]);
    for _ in 0..depth {
        let (body, when, replaced) = (it.block(depth), it.rng.u32(110..240), it.rng.usize(..FUNCTIONS));
        text += &format!("for n = 1, 250 do\n{body}if n == {when} then\n{}end\n", it.function(replaced));
        text += "print(show(a), show(b), show(c), show(v), summary(t))\n";
        text += &format!("if n % 16 == 0 then a, b, c = n, {}, {} end\n", it.literal(), it.literal());
        if it.rng.u32(..8) == 0 {
            text += &it.expand(0, &["if n == 245 then $X = v end\n", "if n == 245 then t, u = v, $X end\n"]);
        }
        text += "end\n";
    }
    text += "print(#ballast, ballast[1] and unnest(ballast))\n";
    let blanks = ["\n", "\r\n\t", " --\n", " --[[ ] ]] ", " --[=[\n]]]=]"];
    text.split(' ').flat_map(|word| [word, if it.rng.u32(..30) == 0 { it.pick(&blanks) } else { " " }]).collect()
}

struct Generator {
    rng: Rng,
    /// A function calls only those before it.
    callable: usize,
    /// How many of each surround the statement.
    loops: usize,
    functions: usize,
    /// How deep the file's statements nest. A function's nest less.
    depth: u32,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn literal(&mut self) -> String {
        let (digits, exponent) = (self.rng.u64(..) >> self.rng.u32(..64), self.rng.i32(-30..30));
        match self.rng.u32(..12) {
            0 => format!("{digits}"),
            1 => format!("0x{digits:X}"),
            2 => format!("{digits}e{exponent}"),
            3 => format!("-0x.{digits:x}p{exponent:+}"),
            _ => self.pick(NUMBERS).into(),
        }
    }

    /// Picks a template, and replaces each `$X` in it.
    fn expand(&mut self, depth: u32, templates: &[&'static str]) -> String {
        let mut parts = self.pick(templates).split('$');
        let mut text = parts.next().unwrap().to_owned();
        let depth = depth.saturating_sub(1);
        for part in parts {
            text += &match &part[..1] {
                "N" => self.number(depth),
                "V" => self.value(depth),
                "F" => self.call(depth),
                "B" => self.block(depth),
                "L" => self.loop_body(depth),
                "K" => self.expand(0, KEYS),
                "T" => self.expand(0, &["t", "t", "u", "g[n % 2 + 1]"]),
                "X" => self.pick(&["a", "b", "c"]).into(),
                "C" => self.literal(),
                "R" => self.pick(RANGES).into(),
                "O" => self.pick(&["<", "<=", ">", ">=", "==", "~="]).into(),
                "D" => self
                    .pick(&["1", "2", "7", "16", "-3", "-1", "2.5", "5.0", "-4.0", "(n % 5 * 2 - 3)", "(n % 9 + 1)"])
                    .into(),
                other => unreachable!("${other}"),
            };
            text += &part[1..];
        }
        text
    }

    fn function(&mut self, index: usize) -> String {
        let outer = std::mem::replace(&mut self.callable, index);
        self.functions += 1;
        let start = "local c, v, u, g = n, nil, {a, b}, {t, {}}";
        let (depth, is_tiny) = (self.rng.u32(..self.depth), self.rng.u32(..3) == 0);
        let body = if is_tiny { String::new() } else { self.block(depth) };
        let results = ["$N", "$N", "$N, $N", "$F", "$N, $F", "", "nil, $N", "math.floor($N)", "spread(n % 19, $N)"];
        let (test, early, last) = (self.value(1), self.expand(2, &results), self.expand(2, &results));
        (self.callable, self.functions) = (outer, self.functions - 1);
        format!("function f{index}(n, t, a, b)\n{start}\n{body}if {test} then return {early} end\nreturn {last}\nend\n")
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.rng.u32(1..3 + depth * 2)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn loop_body(&mut self, depth: u32) -> String {
        self.loops += 1;
        let body = self.block(depth) + &self.expand(2, &["", "", "if $V then break end\n"]);
        self.loops -= 1;
        body
    }

    #[rustfmt::skip]
    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u32(..10) {
            0..2 if depth > 0 => self.expand(depth, &[
                "if $V then\n$Bend", "if $V then\n$Belse\n$Bend", "if n % 3 == 0 then\n$Belseif n > 170 then\n$Bend",
                "do local $X = $N\n$Bend", "if $V then\n$Belseif $V then\n$Belse\n$Bend",
            ]),
            4 if self.functions == 1 && self.rng.bool() => self.expand(2, &["if $V then return $N, $F end"]),
            5 if self.functions < 2 && self.callable > 0 && self.rng.u32(..8) == 0 => {
                let (when, replaced) = (self.rng.u32(..250), self.rng.usize(..self.callable));
                format!("if n == {when} then\n{}end", self.function(replaced))
            }
            2..4 if depth > 0 && self.loops < 2 => self.expand(depth, &[
                "for i = $R do\n$X = $X + i\n$Lend", "for $X = $R do\n$Lend",
                "do local k = 0 while k < 3 and ($V) do k = k + 1\n$Lend end",
                "do local k = n % 3 while true do if k == 0 then break end k = k - 1\n$Lend end",
            ]),
            _ => self.expand(3, &[
                "$X = $N", "$X = $N", "$X = $N", "v = $V", "$X, $X = $N, $N", "a, b = b, a", "$X, v = $N",
                "$T[$K] = $N", "$T[$K] = $N", "$T[$K] = nil", "t[#t] = nil", "$T[$K], $X, $T[$K] = $N, $N, $N",
                "t, u = u, t", "u = {$N, nil, $F}", "g = {$T, {$N}}", "g[n % 2 + 1] = {}", "u, u[1] = {}, $N",
                "$F", "v, $X = nil, $N, $F", "do local x, y, z = $F; v = z or y or x end", "print(#{$F})",
                "g[3] = {g[3], $N}", "g[3] = nest(n % 5, $N)", "g[3] = g[3] and g[3][1]", "g[1], g[2] = g[2], g[1]",
                "u = {$N; spread(n % 20, $N)}", "print(show($N), show($V))", "$X, v, v = spread(n % 3 + 1, $N)",
            ]),
        }
    }

    fn call(&mut self, depth: u32) -> String {
        match self.callable {
            0 => self.expand(depth, &["math.floor($N)", "math.sqrt($N)"]),
            count => {
                let args = self.expand(depth, &["$N, $N", "$N, $N", "$N, $N, $V", "$X, math.floor($N)"]);
                format!("f{}(n, {}, {args})", self.rng.usize(..count), self.pick(&["t", "u"]))
            }
        }
    }

    #[rustfmt::skip]
    fn number(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.expand(0, &["$X", "$X", "$X", "n", "n", "$C", "$D"]);
        }
        self.expand(depth, &[
            "$N", "($N + $N)", "($N - $N)", "($N * $N)", "($N / $D)", "($N // $D)", "($N % $D)", "($N % $D)", "- $N",
            "#$T", "($T[$K] or $N)", "(($V) and $N or $N)", "($F or 0)", "math.floor($N)", "(n > 150 and $N or $X)",
            "$N + $N * $N", "$N - $N - $N", "- $N % $D", "$N // $D / $D", "($N / $N)", "($N // nonzero($N))",
            "($N % nonzero($N))", "($N % ($N / 1))", "math.sqrt($N)", "unnest(g[3])", "$N - 0",
        ])
    }

    #[rustfmt::skip]
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.expand(0, &["v", "nil", "true", "$X $O $X", "$X $O $C", "n % 3 == 1", "$T[$K]", "t == $T"]);
        }
        self.expand(depth, &[
            "$N $O $N", "not ($V)", "($V and $V)", "($V or $V)", "(v == ($V))", "($F)", "$V",
            "$V and $V or $V", "not v == ($V)", "$N $O $N == ($V)",
        ])
    }
}
