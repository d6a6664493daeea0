//! The nodes' hierarchy, checked to be a forest. Nothing here recurses, since a file sets the depth.

use super::schema::{Node, item};
use crate::error::{Error, Result};

#[derive(Debug)]
pub(super) struct Tree {
    pub(super) parents: Vec<Option<usize>>,
    /// Every node, depth first.
    pub(super) order: Vec<usize>,
    /// The root above each node.
    pub(super) tops: Vec<usize>,
}

impl Tree {
    pub(super) fn new(nodes: &[Node]) -> Result<Self> {
        let mut parents = vec![None; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            for &child in &node.children {
                item(nodes, child, "node")?;
                if let Some(other) = parents[child].replace(index) {
                    return Err(Error::malformed(format!(
                        "node {child} is a child of both node {other} and node {index}, so the nodes form a cycle or share a branch"
                    )));
                }
            }
        }
        let mut tops: Vec<Option<usize>> = vec![None; nodes.len()];
        let mut order = Vec::with_capacity(nodes.len());
        let mut waiting: Vec<usize> = (0..nodes.len()).rev().filter(|&node| parents[node].is_none()).collect();
        while let Some(node) = waiting.pop() {
            tops[node] = parents[node].map_or(Some(node), |parent| tops[parent]);
            order.push(node);
            waiting.extend(nodes[node].children.iter().rev());
        }
        match tops.iter().position(Option::is_none) {
            Some(node) => Err(Error::malformed(format!("the nodes form a cycle: node {node} has no root above it"))),
            None => Ok(Self { parents, order, tops: tops.into_iter().flatten().collect() }),
        }
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.parents.len()).filter(|&node| self.parents[node].is_none())
    }

    /// The marked nodes and all that lie above them.
    pub(super) fn with_ancestors(&self, mut marked: Vec<bool>) -> Vec<bool> {
        for &node in self.order.iter().rev() {
            if let Some(parent) = self.parents[node] {
                marked[parent] |= marked[node];
            }
        }
        marked
    }

    /// The marked nodes and all that lie under them.
    pub(super) fn with_descendants(&self, mut marked: Vec<bool>) -> Vec<bool> {
        for &node in &self.order {
            if let Some(parent) = self.parents[node] {
                marked[node] |= marked[parent];
            }
        }
        marked
    }

    /// One flag per node, set for these.
    pub(super) fn marks(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut marked = vec![false; self.parents.len()];
        for node in nodes {
            if let Some(mark) = marked.get_mut(node) {
                *mark = true;
            }
        }
        marked
    }
}
