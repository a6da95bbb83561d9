//! Times `sheerleg schedule` beside json-pipeline-scheduler, JSON in and out, and checks that they agree.
//!
//! Both are timed as whole processes. The npm tool is also timed inside Node, after warming up.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use sheerleg_flow_bench::best_of;

const NPM_TOOL: &str = "
    const fs = require('fs'), pipeline = require('json-pipeline'), scheduler = require('json-pipeline-scheduler');
    let best = Infinity, output;
    for (let run = 0; run < process.argv[2]; run++) {
        const start = performance.now(), input = pipeline.create();
        input.parse(JSON.parse(fs.readFileSync(process.argv[1], 'utf8')), {}, 'json');
        const schedule = scheduler.create(input).run();
        schedule.reindex();
        output = JSON.stringify(schedule.render({ cfg: true, dominance: true }, 'json'));
        best = Math.min(best, (performance.now() - start) / 1000);
    }
    console.log(`[${best}, ${output}]`);
";

fn main() -> Result<()> {
    let sheerleg = std::env::args().nth(1).context("name the sheerleg program")?;
    let file = std::env::temp_dir().join(format!("sheerleg-schedule-{}.json", std::process::id()));
    println!("| Nodes | Nodes per second | npm | Speed-up | npm, warm | Speed-up |\n|--:|--:|--:|--:|--:|--:|");
    for statements in [300, 1000, 3000] {
        let nodes = program(statements);
        std::fs::write(&file, json!({ "nodes": nodes }).to_string())?;
        let npm_tool = |runs: &str| {
            let mut node = Command::new("node");
            output(
                node.current_dir(env!("CARGO_MANIFEST_DIR"))
                    .args(["--stack-size=7000", "-e", NPM_TOOL])
                    .arg(&file)
                    .arg(runs),
            )
        };
        let (warm, expected): (f64, Value) = serde_json::from_slice(&npm_tool("4")?)?;
        let cold = best_of(4, || drop(npm_tool("1")));
        let mut written = Ok(Vec::new());
        let ours = best_of(4, || written = output(Command::new(&sheerleg).arg("schedule").arg(&file)));
        ensure!(serde_json::from_slice::<Value>(&written?)? == expected, "the schedules of {} differ", file.display());
        let count = nodes.len() as f64;
        let beside = |theirs: f64| format!("{:.0} | {:.1}", count / theirs, theirs / ours);
        println!("| {count} | {:.0} | {} | {} |", count / ours, beside(cold), beside(warm));
    }
    Ok(std::fs::remove_file(file)?)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// A row of diamonds and loops with arithmetic in them, of the kinds that the npm tool schedules correctly.
fn program(statements: usize) -> Vec<Value> {
    let (mut nodes, mut rng) = (Vec::new(), Rng::with_seed(1));
    let add = |nodes: &mut Vec<Value>, opcode: &str, control: &[usize], inputs: &[usize]| {
        let literals = if opcode == "literal" { vec![nodes.len()] } else { Vec::new() };
        nodes.push(json!({ "opcode": opcode, "control": control, "literals": literals, "inputs": inputs }));
        nodes.len() - 1
    };
    let arithmetic = |nodes: &mut Vec<Value>, rng: &mut Rng, value: usize| {
        (0..rng.usize(1..8)).fold(value, |value, _| {
            let literal = add(nodes, "literal", &[], &[]);
            add(nodes, "add", &[], &[value, literal])
        })
    };
    let mut control = add(&mut nodes, "start", &[], &[]);
    let mut value = add(&mut nodes, "parameter", &[control], &[]);
    for _ in 0..statements {
        if rng.bool() {
            let test = add(&mut nodes, "if", &[control], &[value]);
            let arms = [(); 2].map(|()| {
                let region = add(&mut nodes, "region", &[test], &[]);
                (add(&mut nodes, "jump", &[region], &[]), arithmetic(&mut nodes, &mut rng, value))
            });
            let merge = add(&mut nodes, "region", &arms.map(|arm| arm.0), &[]);
            value = add(&mut nodes, "ssa:phi", &[merge], &arms.map(|arm| arm.1));
            control = value;
        } else {
            let jump = add(&mut nodes, "jump", &[control], &[]);
            let header = add(&mut nodes, "region", &[], &[]);
            let phi = add(&mut nodes, "ssa:phi", &[header], &[]);
            let next = arithmetic(&mut nodes, &mut rng, phi);
            let test = add(&mut nodes, "if", &[phi], &[next]);
            (nodes[header]["control"], nodes[phi]["inputs"]) = (json!([jump, test]), json!([value, next]));
            (control, value) = (add(&mut nodes, "region", &[test], &[]), next);
        }
    }
    add(&mut nodes, "return", &[control], &[value]);
    nodes
}
