//! Graphs of awkward shapes, and a job on them for each algorithm. The benchmark times these same jobs.

use sheerleg_flow::*;

/// A graph from node 0, which has no predecessor and reaches every other.
pub struct Shape {
    pub name: &'static str,
    pub edges: Vec<(u32, u32)>,
    pub graph: EdgeList,
    /// Whether listing every node's frontier takes linear room.
    pub has_small_frontiers: bool,
}

/// A name, whether frontiers are small, and the successors of each node below `2 * half`.
pub type Recipe = (&'static str, bool, fn(node: u32, half: u32) -> Vec<u32>);

pub const SHAPES: [Recipe; 6] = [
    ("chain", true, |node, _| vec![node + 1]),
    ("ladder", false, |node, half| if node < half { vec![node + 1, node + half] } else { vec![node + 1] }),
    ("deep nest", false, |node, half| if node > half { vec![2 * half - node, node + 1] } else { vec![node + 1] }),
    ("wide switch", true, |node, half| if node == 0 { (1..2 * half).collect() } else { vec![2 * half] }),
    // A ring that runs both ways and has chords, entered at every node: loops with several entries, all nested.
    ("dense cycle", true, |node, half| match node {
        0 => (1..=2 * half).collect(),
        _ => [0, 2 * half - 2, 2, 6].map(|step| (node + step) % (2 * half) + 1).into(),
    }),
    // Plain Semi-NCA's quadratic case: a long chain ends in many targets that the top also reaches.
    ("comb", false, |node, half| match node {
        _ if node == 0 || node == half => [node + 1].into_iter().chain(half + 1..=2 * half).collect(),
        _ if node < half => vec![node + 1],
        _ => Vec::new(),
    }),
];

impl Shape {
    /// With about `count` nodes.
    pub fn new((name, has_small_frontiers, successors): Recipe, count: u32) -> Self {
        let from = |node| successors(node, count / 2).into_iter().map(move |to| (node, to));
        let edges: Vec<_> = (0..count / 2 * 2).flat_map(from).collect();
        Self { name, graph: EdgeList::new(&edges), edges, has_small_frontiers }
    }
}

/// Prepares a job for a shape. Running the job checks its result.
pub type Workload = fn(&Shape) -> Box<dyn Fn() + '_>;

pub const WORKLOADS: [(&str, Workload); 11] = [
    ("dominators", |shape| {
        Box::new(|| assert_eq!(Dominators::of(&shape.graph, &[0]).dominated(0).len(), shape.graph.node_count()))
    }),
    ("post-dominators", |shape| {
        Box::new(|| assert_eq!(PostDominators::of(&shape.graph).tree().preorder().len(), shape.graph.node_count()))
    }),
    ("frontiers", |shape| Box::new(|| frontiers(shape))),
    ("dynamic dominators", |shape| Box::new(|| edit_and_restore(shape))),
    ("loops", |shape| Box::new(|| assert_eq!(Loops::of(&shape.graph, &[0]).order().len(), shape.graph.node_count()))),
    ("regions", |shape| {
        Box::new(|| {
            let regions = Regions::of(&shape.graph, &[0]);
            assert_eq!(regions.root().map(|root| regions.nodes(root).len()), Some(shape.graph.node_count()));
        })
    }),
    ("structured code", |shape| {
        Box::new(|| {
            let (size, nodes) = (Structured::of(&shape.graph, 0).steps().len(), shape.graph.node_count());
            assert!(size >= 2 * nodes - 1 && size <= 8 * nodes + 4 * shape.edges.len());
        })
    }),
    ("variables", |shape| Box::new(|| variables(shape))),
    ("redundant phis", |shape| Box::new(|| redundant_phis(shape))),
    ("code motion", code_motion),
    ("parallel moves", |shape| Box::new(|| parallel_moves(shape))),
];

fn frontiers(shape: &Shape) {
    let (graph, last) = (&shape.graph, shape.graph.node_count() as u32 - 1);
    let dominators = Dominators::of(graph, &[0]);
    let mut iterated = IteratedFrontier::default();
    let joins = iterated.compute(graph, &dominators, 0..=last);
    assert_eq!(joins.is_empty(), shape.name == "chain");
    if shape.has_small_frontiers {
        let frontiers = Frontiers::of(&DepthFirst::of(graph, &[0]), &dominators);
        assert!(frontiers.get(1).iter().all(|join| joins.binary_search(join).is_ok()));
    }
}

fn edit_and_restore(shape: &Shape) {
    let mut dynamic = DynamicDominators::of(&shape.graph, &[0]);
    let last = shape.graph.node_count() as u32 - 1;
    let before = (dynamic.immediate(last), dynamic.depth(last));
    for &(from, to) in shape.edges.iter().step_by(shape.edges.len() / 2 + 1) {
        assert!(dynamic.remove_edge(from, to));
        dynamic.insert_edge(from, to);
    }
    dynamic.insert_edge(last / 8, last / 3);
    assert!(dynamic.depth(last / 3) <= dynamic.depth(last / 8) + 1 && dynamic.remove_edge(last / 8, last / 3));
    assert_eq!((dynamic.immediate(last), dynamic.depth(last)), before);
}

/// Every block assigns one of three variables, and every loop all of them.
fn variables(shape: &Shape) {
    let walk = DepthFirst::of(&shape.graph, &[0]);
    let mut loops = Loops::default();
    loops.compute(&walk);
    let mut table = VariableTable::default();
    let variables = [(); 3].map(|()| table.declare());
    variables.into_iter().for_each(|variable| table.set(variable, 0));
    let mut ends = vec![None; shape.graph.node_count()];
    ends[0] = Some(table.seal());
    let mut predecessors = Vec::new();
    for &block in &loops.order()[1..] {
        predecessors.clear();
        predecessors.extend(walk.predecessors(block).filter_map(|from| ends[from as usize]));
        table.begin(&predecessors, |_, _| Some(3 * block));
        if loops.innermost(block).is_some_and(|id| loops[id].header == block) {
            table.open_loop(variables, |_, _| 3 * block + 1);
        }
        table.set(variables[block as usize % 3], 3 * block + 2);
        ends[block as usize] = Some(table.seal());
    }
    assert!(variables.iter().all(|&variable| table.get(variable).is_some()));
    assert!(table.work() < 200 * shape.edges.len() as u64);
}

/// Each node is a phi of its forward predecessors and itself. In postorder, a sweep settles almost nothing.
fn redundant_phis(shape: &Shape) {
    let walk = DepthFirst::of(&shape.graph, &[0]);
    let (mut phis, count) = (RedundantPhis::default(), shape.graph.node_count());
    phis.compute(count, walk.postorder().filter(|&node| node != 0), |phi| {
        walk.predecessors(phi).filter(move |&from| from <= phi)
    });
    assert!((0..count as u32).all(|phi| phis.resolve(phi) == 0));
}

/// Rows of role, controls and inputs.
#[derive(Default)]
pub struct Sea(pub Vec<(Role, Vec<u32>, Vec<u32>)>);

impl Sea {
    pub fn add(&mut self, role: Role, controls: &[u32], inputs: &[u32]) -> u32 {
        self.0.push((role, controls.to_vec(), inputs.to_vec()));
        self.0.len() as u32 - 1
    }

    pub fn nodes(&self) -> Vec<SeaNode<'_>> {
        self.0.iter().map(|(role, controls, inputs)| SeaNode { role: *role, controls, inputs }).collect()
    }

    /// Each block ends with a use of its own floating node, which adds to a value of the start block.
    pub fn over(shape: &Shape) -> Self {
        let (mut sea, count) = (Self::default(), shape.graph.node_count() as u32);
        (0..count).for_each(|_| _ = sea.add(Role::Region, &[], &[]));
        let parameter = sea.add(Role::Plain, &[0], &[]);
        for block in 0..count {
            let sum = sea.add(Role::Plain, &[], &[parameter]);
            let end = sea.add(Role::Exit, &[block], &[sum]);
            shape.graph.successors(block).for_each(|to| sea.0[to as usize].1.push(end));
        }
        sea
    }
}

fn code_motion(shape: &Shape) -> Box<dyn Fn() + '_> {
    let sea = Sea::over(shape);
    Box::new(move || {
        let mut schedule = Schedule::default();
        assert_eq!(schedule.compute(&sea.nodes()[..]), Ok(()));
        assert!((0..sea.0.len() as u32).all(|node| schedule.block(node).is_some()));
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Register(u32),
    Slot(u32),
    Constant(u32),
}

impl Location for Place {
    fn is_memory(self) -> bool {
        matches!(self, Self::Slot(_))
    }

    fn is_constant(self) -> bool {
        matches!(self, Self::Constant(_))
    }

    fn key(self) -> u64 {
        let (Self::Register(index) | Self::Slot(index) | Self::Constant(index)) = self;
        u64::from(index) << 1 | u64::from(self.is_memory())
    }
}

struct Counter(usize);

impl MoveTarget for Counter {
    type Location = Place;
    type Width = ();

    fn can_swap(&self, _: Place, _: Place) -> bool {
        false
    }

    fn temporary(&mut self, (): ()) -> Place {
        Place::Register(0)
    }

    fn scratch(&mut self, (): ()) -> Place {
        Place::Register(1)
    }

    fn copy(&mut self, _: Place, _: Place, (): ()) {
        self.0 += 1;
    }

    fn swap(&mut self, _: Place, _: Place) {
        unreachable!("slots are never exchanged")
    }
}

/// Each node's slot is copied from its first successor's, or else from a constant.
fn parallel_moves(shape: &Shape) {
    let (mut moves, mut counter, count) = (ParallelMoves::default(), Counter(0), shape.graph.node_count());
    for node in 0..count as u32 {
        moves.push(Place::Slot(node), shape.graph.successors(node).next().map_or(Place::Constant(0), Place::Slot), ());
    }
    assert_eq!(moves.resolve(&mut counter), Ok(()));
    assert!((count..=2 * count).contains(&counter.0));
}
