//! Shows the region tree.

use std::collections::HashSet;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use sheerleg_flow::{IdMap, Region, RegionKind, Regions};

use super::drawing::Drawing;
use super::graph::Cfg;
use super::{Format, indent};
use crate::names::some_of;

/// A caption looks at no more exits than this, since a deep nest can have quadratically many.
const CAPTIONED_EXITS: usize = 256;

#[derive(Serialize)]
struct Row<'a> {
    id: usize,
    kind: String,
    container: Option<usize>,
    members: Vec<usize>,
    entry: &'a str,
    exits: Vec<Exit<'a>>,
}

#[derive(Serialize)]
struct Exit<'a> {
    from: &'a str,
    to: &'a str,
    condition: Option<String>,
}

pub fn write(cfg: &Cfg, regions: &Regions<u32>, format: Format, out: &mut impl Write) -> io::Result<()> {
    let mut depths = IdMap::<Region, usize>::default();
    for region in regions.iter() {
        depths.push(regions.container(region).map_or(0, |container| depths[container] + 1));
    }
    let entry = |region| cfg.name(regions.entry(region));
    let caption = |region| {
        let mut seen = HashSet::new();
        let targets = regions.exits(region).zip(0..=CAPTIONED_EXITS).filter_map(|(edge, index)| match index {
            CAPTIONED_EXITS => Some("..."),
            _ => seen.insert(edge.to).then(|| cfg.name(edge.to)),
        });
        let exits = some_of(targets);
        let exits = if exits.is_empty() { "no exit".to_owned() } else { format!("exit to {exits}") };
        let is_root = regions.container(region).is_none();
        let entries =
            if is_root { some_of(cfg.roots.iter().map(|&root| cfg.name(root))) } else { entry(region).into() };
        [regions.kind(region).to_string(), format!("entry {entries}"), exits]
    };

    match format {
        Format::Text => depths.iter().try_for_each(|(region, &depth)| {
            if regions.kind(region) == RegionKind::Block {
                return writeln!(out, "{}{}", indent(depth), entry(region));
            }
            let [kind, entry, exits] = caption(region);
            writeln!(out, "{}{kind} ({entry}; {exits})", indent(depth))
        }),
        Format::Json => {
            let exit = |edge: sheerleg_flow::Edge<u32>| Exit {
                from: cfg.name(edge.from),
                to: cfg.name(edge.to),
                condition: cfg.condition(edge),
            };
            serde_json::Serializer::pretty(&mut *out).collect_seq(regions.iter().map(|region| Row {
                id: region.index(),
                kind: regions.kind(region).to_string(),
                container: regions.container(region).map(Region::index),
                members: regions.members(region).map(Region::index).collect(),
                entry: entry(region),
                exits: regions.exits(region).map(exit).collect(),
            }))?;
            writeln!(out)
        }
        Format::Dot => {
            let mut drawing = Drawing::new(cfg, out)?;
            for (region, &depth) in depths.iter() {
                match regions.kind(region) {
                    RegionKind::Block => drawing.block(depth, regions.entry(region))?,
                    _ => drawing.cluster(depth, region.index(), &caption(region))?,
                }
            }
            drawing.control_flow()?;
            drawing.finish()
        }
    }
}
