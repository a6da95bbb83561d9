//! Times dominators beside petgraph's `simple_fast` and Cranelift's, and checks that all three agree.
//!
//! Each gets its own kind of graph ready-made. Cranelift also gets its predecessor lists; ours are part of the time.

use std::hint::black_box;

use anyhow::{Result, ensure};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::ir::{Block, Function, InstBuilder, JumpTableData, types};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::DiGraph;
use sheerleg_flow::{DepthFirst, Dominators, EdgeList, Graph};
use sheerleg_flow_bench::{Suite, best_of, programs, shapes};

fn main() -> Result<()> {
    println!("| Graphs | Nodes | ns per node | Speed, petgraph = 1 | Speed, Cranelift = 1 |\n|---|--:|--:|--:|--:|");
    programs()?.iter().chain(&shapes()).try_for_each(measure)
}

fn measure((name, graphs): &Suite) -> Result<()> {
    let ours: Vec<EdgeList> = graphs.iter().map(|edges| EdgeList::new(edges)).collect();
    let petgraphs: Vec<DiGraph<(), ()>> = graphs.iter().map(DiGraph::from_edges).collect();
    let functions: Vec<(Function, ControlFlowGraph)> = ours.iter().map(to_cranelift).collect();
    let (mut walk, mut dominators, mut tree) = (DepthFirst::default(), Dominators::default(), DominatorTree::new());

    for ((graph, petgraph), (function, cfg)) in ours.iter().zip(&petgraphs).zip(&functions) {
        let (found, simple) = (Dominators::of(graph, &[0]), simple_fast(petgraph, 0.into()));
        tree.compute(function, cfg);
        for node in 0..graph.node_count() as u32 {
            let peers = [
                simple.immediate_dominator(node.into()).map(|parent| parent.index() as u32),
                tree.idom(Block::from_u32(node)).map(Block::as_u32),
            ];
            ensure!(peers == [found.immediate(node); 2], "{name}: the three disagree on node {node}");
        }
    }

    let our_time = best_of(7, || {
        for graph in &ours {
            walk.compute(graph, &[0]);
            black_box(&mut dominators).compute(&walk);
        }
    });
    let cranelift =
        best_of(7, || functions.iter().for_each(|(function, cfg)| black_box(&mut tree).compute(function, cfg)));
    let petgraph = best_of(3, || petgraphs.iter().for_each(|graph| drop(black_box(simple_fast(graph, 0.into())))));
    let nodes: usize = ours.iter().map(Graph::node_count).sum();
    println!(
        "| {name} | {nodes} | {:.1} | {:.1} | {:.2} |",
        our_time * 1e9 / nodes as f64,
        petgraph / our_time,
        cranelift / our_time
    );
    Ok(())
}

fn to_cranelift(graph: &EdgeList) -> (Function, ControlFlowGraph) {
    let mut function = Function::new();
    let blocks: Vec<Block> = (0..graph.node_count()).map(|_| function.dfg.make_block()).collect();
    let test = function.dfg.append_block_param(blocks[0], types::I32);
    let mut cursor = FuncCursor::new(&mut function);
    for &block in &blocks {
        cursor.insert_block(block);
        match graph.successors(block.as_u32()).map(Block::from_u32).collect::<Vec<_>>()[..] {
            [] => cursor.ins().return_(&[]),
            [to] => cursor.ins().jump(to, &[]),
            [yes, no] => cursor.ins().brif(test, yes, &[], no, &[]),
            ref targets => {
                let calls: Vec<_> = targets.iter().map(|&to| cursor.func.dfg.block_call(to, &[])).collect();
                let table = cursor.func.create_jump_table(JumpTableData::new(calls[0], &calls[1..]));
                cursor.ins().br_table(test, table)
            }
        };
    }
    let cfg = ControlFlowGraph::with_function(&function);
    (function, cfg)
}
