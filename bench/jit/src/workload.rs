//! The function that both compilers get: a row of two-armed choices that update four variables.

/// The variables start as the function's parameters, and it returns their sum.
pub const VARIABLES: usize = 4;
pub type Arguments = [i64; VARIABLES];

/// `if v[left] < v[right] { v[left] = v[left] * factor + v[other] } else { v[other] = (v[other] ^ mask) - v[right] }`
#[derive(Clone, Copy)]
pub struct Choice {
    pub left: usize,
    pub right: usize,
    pub other: usize,
    pub factor: i64,
    pub mask: i64,
}

/// One block. Each choice has three, and the test after the last choice returns.
#[derive(Clone, Copy)]
pub enum Part {
    Test(usize),
    Then(usize),
    Else(usize),
}

impl Part {
    /// Its place in the order of execution.
    pub fn index(self) -> usize {
        match self {
            Part::Test(choice) => 3 * choice,
            Part::Then(choice) => 3 * choice + 1,
            Part::Else(choice) => 3 * choice + 2,
        }
    }
}

pub struct Workload {
    pub choices: Vec<Choice>,
    /// The blocks in the order in which they are filled, with the entry first.
    pub parts: Vec<Part>,
    pub in_order: bool,
}

impl Workload {
    pub fn new(branches: usize, in_order: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(branches as u64);
        let choices = (0..branches).map(|_| {
            let mut variables: [usize; VARIABLES] = std::array::from_fn(|index| index);
            random.shuffle(&mut variables);
            let [left, right, other, _] = variables;
            Choice { left, right, other, factor: random.i64(1..500) * 2 + 1, mask: random.i64(1..1 << 20) }
        });
        let choices = choices.collect();
        let parts = (0..branches).flat_map(|choice| [Part::Test(choice), Part::Then(choice), Part::Else(choice)]);
        let mut parts: Vec<_> = parts.chain([Part::Test(branches)]).collect();
        if !in_order {
            random.shuffle(&mut parts[1..]);
        }
        Workload { choices, parts, in_order }
    }

    /// What the compiled function must return.
    pub fn evaluate(&self, mut v: Arguments) -> i64 {
        for &Choice { left, right, other, factor, mask } in &self.choices {
            if v[left] < v[right] {
                v[left] = v[left].wrapping_mul(factor).wrapping_add(v[other]);
            } else {
                v[other] = (v[other] ^ mask).wrapping_sub(v[right]);
            }
        }
        v.into_iter().fold(0, i64::wrapping_add)
    }
}
