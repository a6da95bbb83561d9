use crate::workloads::{SHAPES, Shape, WORKLOADS};

fn run_on_small_stack(node_count: u32) {
    let shapes = SHAPES.into_iter().map(move |recipe| Shape::new(recipe, node_count));
    let run = || shapes.for_each(|shape| WORKLOADS.iter().for_each(|(_, prepare)| prepare(&shape)()));
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

/// Deep enough that recursion would overflow.
#[test]
fn large_graphs_fit_a_small_stack() {
    run_on_small_stack(20_000);
}

#[test]
#[ignore = "takes minutes without optimization"]
fn million_node_graphs_fit_a_small_stack() {
    run_on_small_stack(1_000_000);
}
