//! What a program reads, so that the fast back ends can leave the rest out.

use crate::program::Program;

/// For each source node, whether a travel depends on its model position.
pub(crate) fn source_positions_read(program: &Program) -> Vec<bool> {
    let mut read = vec![false; program.source.len()];
    for travel in &program.travels {
        for node in [travel.source_base, travel.source_ends[0], travel.source_ends[1]] {
            read[node as usize] = true;
        }
    }
    for (index, node) in program.source.iter().enumerate().skip(1).rev() {
        read[node.parent as usize] |= read[index];
    }
    read
}
