use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::ROOT;
use crate::cfg::{answer, assert_refused, json};

const COUNTER: &str = r#"pipeline {
  i0 = start
  i1 = parameter ^i0, 0
  i2 = jump ^i0
  i3 = region ^i7, ^i2
  i4 = ssa:phi ^i3, i6, i1
  i5 = double i1
  i6 = add i4, i5
  i7 = if ^i4, i6
  i8 = region ^i7
  i9 = format "a, b # c", {"base": [1, 6]}, 12345678901234567890123, i6
  i10 = return ^i8, i9
  i11 = unused i1
}
"#;

const SCHEDULED: &str = r#"pipeline {
  b0 {
    i0 = parameter ^b0, 0
    i1 = double i0
    i2 = jump ^b0
  }
  b0 -> b1
  b0 => b1
  b1 {
    i3 = ssa:phi ^b1, i0, i4
    i4 = add i3, i1
    i5 = if ^i3, i4
  }
  b1 -> b1, b2
  b1 => b2
  b1 ~> b1
  b2 {
    i6 = format "a, b # c", {"base":[1,6]}, 12345678901234567890123, i4
    i7 = return ^b2, i6
  }
}
"#;

#[test]
fn hoists_sinks_drops_and_keeps_literals() {
    assert_eq!(answer("schedule", COUNTER), SCHEDULED);
    assert_eq!(answer("schedule --format text", answer("schedule --format json", COUNTER)), SCHEDULED);
    let as_typed = format!("\u{feff}# counts\n\n{}", COUNTER.replace(", i", " i").replace('\n', "\t# note\r\n"));
    assert_eq!(answer("schedule", as_typed), SCHEDULED);
}

#[test]
fn the_drawing_has_the_blocks_and_their_edges() {
    let drawing = answer("schedule --format dot", COUNTER);
    assert!(drawing.contains(r#"i6 = format \"a, b # c\""#));
    assert_eq!(json("cfg --show dominators", drawing), json!({"b0": null, "b1": "b0", "b2": "b1"}));
}

#[test]
fn faults_name_the_node_or_line() {
    for (old, new, message) in [
        ("double i1", "double i99", "line 7: i99 is not defined"),
        ("double i1", "double i6", "depends on itself through a cycle with no phi"),
        ("i6, i1", "i6", "i4 (ssa:phi, line 6) needs one input for each predecessor: expected 2, found 1"),
        ("i6, i1", "i6, i6", "i6 (add, line 8) cannot dominate its use by i4 (ssa:phi, line 6)"),
        ("i5 = double", "i5 double", "line 7: expected `iN = opcode ...`"),
        ("i5 = double", "i4 = double", "line 7: i4 is already defined on line 6"),
        ("^i0, 0", "^i0, 0x10", "line 3: `0x10` is neither a node nor a JSON literal"),
        ("double i1", "double i1, 2", "line 7: the literal 2 must come before the inputs"),
        ("i0 = start", "i0 = region", "i0 (region, line 2) is first, and so must be `start`"),
        ("i1\n}", "i1", "line 13: the file ends without a closing `}`"),
    ] {
        assert_refused("schedule", &COUNTER.replace(old, new), message);
    }
    assert_refused("schedule", SCHEDULED, "line 2: expected `iN = opcode ...` or `}`; a schedule with blocks");
    let graph =
        |opcode, inputs| json!({"nodes": [node("start", &[], 0, &[]), node(opcode, &[0], 1, inputs)]}).to_string();
    assert_refused("schedule", &graph("return", &[5]), "node 1 (return) refers to node 5, which does not exist");
    assert_refused("schedule --format text", &graph("a b", &[]), "node 1 (a b) is not one word");
    assert_refused("schedule", "{\"nodes\":\n[{\"opcode\":\"start\"}]}", "missing field `control` at line 2");
}

fn node(opcode: &str, control: &[usize], index: usize, inputs: &[usize]) -> Value {
    json!({"opcode": opcode, "control": control, "literals": [index], "inputs": inputs})
}

fn indices(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

/// Checks a schedule against its input, in which each node that begins no block has its own index as its literal.
fn assert_follows_the_rules(input: &Value) {
    let output = json("schedule", input.to_string());
    let (old, new) = (input["nodes"].as_array().unwrap(), output["nodes"].as_array().unwrap());
    let blocks = output["cfg"]["blocks"].as_array().unwrap();
    let parents: Vec<_> =
        output["dominance"]["blocks"].as_array().unwrap().iter().map(|block| block["parent"].as_u64()).collect();
    let mut regions_after = vec![Vec::new(); old.len()];
    for (index, region) in old.iter().enumerate().filter(|(_, node)| node["opcode"] == "region") {
        indices(&region["control"]).into_iter().for_each(|control| regions_after[control].push(index));
    }

    // Pair each node with its original, and each block through the edges from the start.
    let mut original: Vec<usize> = new.iter().map(|node| node["literals"][0].as_u64().unwrap_or(0) as usize).collect();
    let mut home: Vec<usize> = (0..new.len()).collect();
    for (number, block) in blocks.iter().enumerate() {
        let nodes = indices(&block["nodes"]);
        nodes.iter().for_each(|&node| home[node] = number);
        assert!(nodes.is_sorted() && nodes.is_sorted_by_key(|&node| new[node]["opcode"] != "ssa:phi"));
        let is_end = |&node: &usize| !regions_after[original[node]].is_empty() || new[node]["opcode"] == "return";
        let end = nodes.iter().copied().find(is_end);
        assert!(end.is_none() || end == nodes.last().copied());
        let (targets, successors) =
            (regions_after[original[end.unwrap_or(number)]].clone(), indices(&block["successors"]));
        assert_eq!(targets.len(), successors.len());
        successors.into_iter().zip(targets).for_each(|(successor, target)| original[successor] = target);
    }
    let live = BTreeSet::from_iter(original.iter().copied());
    assert_eq!(live.len(), new.len());
    let is_pinned_to_live = |node: &Value| indices(&node["control"]).iter().any(|control| live.contains(control));
    assert!(old.iter().enumerate().all(|(index, node)| !is_pinned_to_live(node) || live.contains(&index)));

    let dominates = |above: usize, below: usize| {
        std::iter::successors(Some(below), |&block| parents[block].map(|parent| parent as usize))
            .any(|block| block == above)
    };
    let originals = |list: &Value| indices(list).into_iter().map(|node| original[node]).collect::<Vec<_>>();
    for (number, node) in new.iter().enumerate().skip(blocks.len()) {
        let before = &old[original[number]];
        assert_eq!((&node["opcode"], originals(&node["control"])), (&before["opcode"], indices(&before["control"])));
        assert!(indices(&node["control"]).iter().all(|&control| control < number && home[control] == home[number]));
        let inputs = indices(&node["inputs"]);
        if node["opcode"] != "ssa:phi" {
            assert_eq!(originals(&node["inputs"]), indices(&before["inputs"]));
            assert!(inputs.iter().all(|&input| input < number && dominates(home[input], home[number])));
            continue;
        }
        let ends = &new[home[number]]["control"];
        assert!(indices(ends).iter().is_sorted_by_key(|&end| home[end]));
        assert!(inputs.iter().zip(indices(ends)).all(|(&input, end)| dominates(home[input], home[end])));
        let expected = indices(&old[original[home[number]]]["control"]).into_iter().zip(indices(&before["inputs"]));
        let found: BTreeMap<_, _> = originals(ends).into_iter().zip(originals(&node["inputs"])).collect();
        assert_eq!(found, expected.filter(|(end, _)| live.contains(end)).collect());
    }
}

/// Any control flow, wide merges included. Each block passes a value of its own to its successors' phis.
fn random_graph(rng: &mut Rng, block_count: usize) -> Value {
    let mut incoming = vec![Vec::new(); block_count];
    for from in 0..block_count {
        let target = |_| if rng.u8(..4) == 0 { block_count / 2 } else { rng.usize(1..block_count) };
        let targets: BTreeSet<usize> = (0..from % 3 + usize::from(from == 0) * 3).map(target).collect();
        targets.into_iter().for_each(|to| incoming[to].push(from));
    }
    let mut nodes = Vec::new();
    for (block, sources) in incoming.iter_mut().enumerate() {
        rng.shuffle(sources);
        let (base, of_each) = (5 * block, |offset| sources.iter().map(|from| 5 * from + offset).collect::<Vec<_>>());
        nodes.extend([
            node(if block == 0 { "start" } else { "region" }, &of_each(4), base, &[]),
            node(if block == 0 { "parameter" } else { "ssa:phi" }, &[base], base + 1, &of_each(3)),
            node("negate", &[], base + 2, &[1]),
            node("add", &[], base + 3, &[base + 1, base + 2]),
            node(
                if block % 3 == 0 && block > 0 { "return" } else { "switch" },
                &[base + rng.usize(..2)],
                base + 4,
                &[base + 3],
            ),
        ]);
    }
    json!({ "nodes": nodes })
}

#[test]
fn generated_graphs_are_scheduled_by_the_rules() {
    for (seed, block_count) in (0..).zip((2..30).chain([3000])) {
        assert_follows_the_rules(&random_graph(&mut Rng::with_seed(seed), block_count));
    }
}

fn shared_cases(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(ROOT).join("../shared/json-pipeline").join(folder);
    let is_case =
        |path: &PathBuf| path.to_str().is_some_and(|path| path.ends_with(".json") && !path.ends_with(".expected.json"));
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(is_case).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn the_public_cases_match_exactly_and_the_hard_ones_follow_the_rules() {
    let (public, hard) = (shared_cases("public"), shared_cases("hard"));
    assert_eq!((public.len(), hard.len()), (5, 10));
    for case in public {
        let read = |extension| fs::read_to_string(case.with_extension(extension)).unwrap();
        for input in ["json", "pipeline"].map(read) {
            assert_eq!(answer("schedule --format text", &input), read("expected.pipeline"));
            assert_eq!(json("schedule", &input), read("expected.json").parse::<Value>().unwrap());
        }
    }
    hard.iter().for_each(|case| assert_follows_the_rules(&fs::read_to_string(case).unwrap().parse().unwrap()));
}
