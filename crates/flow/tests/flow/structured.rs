use sheerleg_flow::{EdgeList, Label, Loops, Step, Structured};

use crate::graphs::{Plain, Set, for_seeds};

/// Runs structured code from one node to the next.
struct Interpreter<'a> {
    steps: &'a [Step<usize>],
    /// For each step, the starts of the constructs around it; an `End` is inside its own.
    around: Vec<Vec<usize>>,
}

impl<'a> Interpreter<'a> {
    fn new(steps: &'a [Step<usize>]) -> Self {
        let (mut open, mut around) = (Vec::new(), Vec::new());
        for (index, step) in steps.iter().enumerate() {
            around.push(open.clone());
            match step {
                Step::Block(_) | Step::Loop(_) | Step::If { .. } | Step::Switch(_) | Step::Dispatch => open.push(index),
                Step::End => _ = open.pop().unwrap(),
                _ => {}
            }
        }
        assert!(open.is_empty());
        Self { steps, around }
    }

    /// The first step directly inside a construct that passes a test.
    fn find(&self, start: usize, test: impl Fn(Step<usize>) -> bool) -> usize {
        (start..self.steps.len())
            .find(|&index| self.around[index].last() == Some(&start) && test(self.steps[index]))
            .unwrap()
    }

    fn enclosing(&self, at: usize, opener: Step<usize>) -> usize {
        *self.around[at].iter().find(|&&start| self.steps[start] == opener).expect("label in scope")
    }

    /// Goes from the step after a node that picked `choice` to the next node. Also returns the edges passed.
    fn run(&self, mut at: usize, ran: Option<usize>, choice: usize) -> (Step<usize>, Vec<(usize, usize)>) {
        let (mut edges, mut selector, first) = (Vec::new(), None, at);
        let end = |start| self.find(start, |step| step == Step::End);
        for _ in 0..self.steps.len() {
            if let Step::If { node, .. } | Step::Switch(node) = self.steps[at] {
                assert_eq!((Some(node), at), (ran, first));
            }
            at = 1 + match self.steps[at] {
                Step::Node(_) => return (self.steps[at], edges),
                Step::Edge { from, to } => {
                    edges.push((from, to));
                    at
                }
                Step::Select(value) => {
                    selector = Some(value);
                    at
                }
                Step::If { target, .. } if target != choice => self.find(at, |step| matches!(step, Step::Else | Step::End)),
                Step::Block(_) | Step::Loop(_) | Step::If { .. } | Step::End => at,
                Step::Switch(_) => self.find(at, |step| step == Step::Case(choice)),
                Step::Dispatch => {
                    self.find(at, |step| matches!(step, Step::Selected { first, last } if (first..=last).contains(&selector.unwrap())))
                }
                Step::Else | Step::Case(_) | Step::Selected { .. } => end(*self.around[at].last().unwrap()),
                Step::Break(label) => end(self.enclosing(at, Step::Block(label))),
                Step::Continue(label) => self.enclosing(at, Step::Loop(label)),
            };
        }
        panic!("a loop with no node in it")
    }
}

/// The selector is unset at each node, so following every edge from every node covers every path.
#[test]
fn structured_code_takes_every_edge_of_its_graph_and_is_linear() {
    let (mut structured, mut dispatchers) = (Structured::default(), 0);
    for_seeds(1500, |rng| {
        let graph = Plain::random(rng, 24);
        structured.compute(&graph, 0);
        let (steps, reachable) = (structured.steps(), graph.reach(&[0], |_| true));
        let interpreter = Interpreter::new(steps);
        assert_eq!(interpreter.run(0, None, 0), (Step::Node(0), Vec::new()));
        let (mut written, mut edge_count) = (Set::new(), 0);
        for (index, &step) in steps.iter().enumerate() {
            let Step::Node(from) = step else { continue };
            assert!(written.insert(from));
            for to in Set::from_iter(graph.0[from].clone()) {
                assert_eq!(interpreter.run(index + 1, Some(from), to), (Step::Node(to), vec![(from, to)]));
                edge_count += 1;
            }
        }
        assert_eq!(written, reachable);
        assert!(steps.len() <= 8 * reachable.len() + 4 * edge_count);
        let found = steps.iter().filter(|&&step| step == Step::Dispatch).count();
        assert_eq!(found, Loops::of(&graph, &[0]).iter().filter(|(_, info)| info.irreducible).count());
        dispatchers += found;
    });
    assert!(dispatchers > 500);
}

#[test]
fn exits_that_fall_out_of_a_loop_need_no_block() {
    use Step::*;
    let code = Structured::of(&EdgeList::<u32>::new(&[(0, 1), (0, 3), (1, 2), (1, 3), (2, 0)]), 0);
    let shape: Vec<_> = code.steps().iter().copied().filter(|step| !matches!(step, Edge { .. })).collect();
    let repeat = Label::new(1);
    let (outer, inner) = (If { node: 0, target: 1 }, If { node: 1, target: 2 });
    assert_eq!(
        shape,
        [Loop(repeat), Node(0), outer, Node(1), inner, Node(2), Continue(repeat), End, Else, End, End, Node(3)]
    );
}
