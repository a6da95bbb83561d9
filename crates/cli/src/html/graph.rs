//! The control-flow graph. Regions become nested boxes, which the browser lays out; the script then draws the edges.

use std::fmt::{self, Display, Formatter};

use sheerleg::{Block, Function};
use sheerleg_flow::{Dominators, Graph, Region, RegionKind, Regions};

use super::listing::Stage;

/// Deeper regions are drawn as a plain column of their blocks, since browsers limit nesting.
const MAX_DEPTH: usize = 48;

struct Drawing<'a> {
    stage: &'a Stage<'a>,
    regions: Regions<Block>,
    dominators: Dominators<Block>,
}

pub fn draw(stage: &Stage) -> impl Display {
    let (function, roots) = (stage.function, [Function::ENTRY]);
    let drawing =
        Drawing { stage, regions: Regions::of(function, &roots), dominators: Dominators::of(function, &roots) };
    fmt::from_fn(move |f| {
        f.write_str("<label><input type=\"checkbox\" id=\"tree\"> Draw the dominator tree</label>\n<div id=\"graph\"><svg></svg>")?;
        drawing.regions.root().map_or(Ok(()), |root| drawing.region(f, root, 0))?;
        f.write_str("</div>")
    })
}

impl Drawing<'_> {
    fn region(&self, f: &mut Formatter, region: Region, depth: usize) -> fmt::Result {
        let kind = self.regions.kind(region);
        if kind == RegionKind::Block {
            return self.block(f, self.regions.entry(region));
        }
        write!(f, "<div class=\"region {kind}\"><small>{kind}</small>")?;
        let mut members = self.regions.members(region);
        if depth == MAX_DEPTH {
            self.regions.nodes(region).iter().try_for_each(|&block| self.block(f, block))?;
        } else if matches!(kind, RegionKind::IfThenElse | RegionKind::Switch) {
            members.next().map_or(Ok(()), |head| self.region(f, head, depth + 1))?;
            f.write_str("<div class=\"arms\">")?;
            members.try_for_each(|arm| self.region(f, arm, depth + 1))?;
            f.write_str("</div>")?;
        } else {
            members.try_for_each(|member| self.region(f, member, depth + 1))?;
        }
        f.write_str("</div>")
    }

    fn block(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let (stage, function) = (self.stage, self.stage.function);
        let successors: Vec<_> = function.successors(block).map(|to| stage.block_key(to)).collect();
        let (key, exit) = (stage.block_key(block), function[function.terminator(block)].op.name());
        write!(f, "<div class=\"node\" id=\"{key}\" data-keys=\"{key}\" data-to=\"{}\"", successors.join(" "))?;
        let dominator = self.dominators.immediate(block);
        dominator.iter().try_for_each(|&parent| write!(f, " data-dominator=\"{}\"", stage.block_key(parent)))?;
        write!(f, "><strong>b{}</strong> <span>{exit}</span>", block.index())?;
        dominator.iter().try_for_each(|&parent| write!(f, "<small>dominator {}</small>", stage.block(parent)))?;
        writeln!(f, "</div>")
    }
}
