//! Works out, once for each job, the least that its tiles must compute.

use glam::{Mat4, Quat, Vec3};

use super::fold::{Form, forms};
use crate::program::{Job, NONE, Op, Program};
use crate::stages::source_positions_read;

/// Where a track of resulting rotations comes from.
pub(super) enum Origin<'a> {
    Constant(Quat),
    /// The matrix times these keys, one for each frame.
    Keys(Mat4, &'a [Quat]),
    /// This target node of each tile.
    Tile(usize),
}

/// A node whose model rotation is read.
#[derive(Clone, Copy)]
pub(super) struct Modelled {
    pub(super) node: usize,
    /// Whether its model position is read too.
    pub(super) is_placed: bool,
}

/// Each list is of nodes in rising order, without node 0.
pub(super) struct Steps<'a> {
    /// Source nodes with the moving tracks that are sampled.
    pub(super) turning: Vec<(usize, &'a [Quat])>,
    pub(super) sliding: Vec<(usize, &'a [Vec3])>,
    pub(super) source_models: Vec<Modelled>,
    pub(super) target_models: Vec<Modelled>,
    /// The target nodes whose local rotations a tile holds.
    pub(super) rotated: Vec<(usize, Form)>,
    /// Those whose local positions must be set in each tile, since they travel or an op moves them.
    pub(super) positioned: Vec<usize>,
    /// One for each of [`Program::rotated`].
    pub(super) origins: Vec<Origin<'a>>,
}

/// What is read of a target node.
#[derive(Clone, Copy, Default)]
struct Reads {
    changed_by_op: bool,
    read_by_op: bool,
    local_rotation: bool,
    model_rotation: bool,
    model_position: bool,
}

impl<'a> Steps<'a> {
    pub(super) fn new(job: &'a Job) -> Self {
        let (program, forms) = (&*job.program, forms(job));
        let rotations_of = |node: usize| job.motion.rotations[program.source[node].joint as usize].as_slice();
        let mut reads = reads_of_ops(program);
        let origin = |&node: &u32| {
            let (reads, first_key) = (&mut reads[node as usize], job.frames.first_key as usize);
            match forms[node as usize] {
                Form::Constant(rotation) if !reads.changed_by_op => Origin::Constant(rotation),
                Form::Folded(source, matrix) if !reads.changed_by_op && job.frames.are_keys() => {
                    Origin::Keys(matrix, &rotations_of(source)[first_key..])
                }
                _ => {
                    reads.local_rotation = true;
                    Origin::Tile(node as usize)
                }
            }
        };
        let origins = program.rotated.iter().map(origin).collect();
        Self { origins, ..Self::reading(job, &forms, reads, source_positions_read(program)) }
    }

    /// For the model transforms of these nodes alone, before any op.
    pub(super) fn for_models(job: &'a Job, source_nodes: &[usize], target_nodes: &[usize]) -> Self {
        let program = &*job.program;
        let (mut reads, mut placed) = (vec![Reads::default(); program.target.len()], source_positions_read(program));
        target_nodes.iter().for_each(|&node| reads[node].model_position = true);
        source_nodes.iter().for_each(|&node| placed[node] = true);
        for (index, node) in program.source.iter().enumerate().skip(1).rev() {
            placed[node.parent as usize] |= placed[index];
        }
        Self::reading(job, &forms(job), reads, placed)
    }

    /// `placed` has the source nodes whose model positions are read, with all that lie above them.
    fn reading(job: &'a Job, forms: &[Form], mut reads: Vec<Reads>, placed: Vec<bool>) -> Self {
        let program = &*job.program;
        let rotations_of = |node: usize| job.motion.rotations[program.source[node].joint as usize].as_slice();
        let offsets_of = |node: usize| job.motion.offsets[program.source[node].joint as usize].as_slice();
        spread_upwards(program, forms, &mut reads);
        let targets = || reads.iter().enumerate().skip(1);

        let (mut modelled, mut sampled) = (placed.clone(), vec![false; placed.len()]);
        for (index, reads) in targets() {
            let node = &program.target[index];
            for source in [node.first, node.second].into_iter().filter(|&source| source != NONE) {
                modelled[source as usize] |= reads.model_rotation;
            }
            if let Form::Folded(source, _) = forms[index] {
                sampled[source] |= reads.local_rotation;
            }
        }
        for (index, node) in program.source.iter().enumerate().skip(1).rev() {
            modelled[node.parent as usize] |= modelled[index];
            sampled[index] |= modelled[index];
        }

        let sources = |wanted: &[bool]| (1..wanted.len()).filter(|&node| wanted[node]).collect::<Vec<_>>().into_iter();
        Self {
            turning: sources(&sampled).map(|node| (node, rotations_of(node))).filter(|it| it.1.len() > 1).collect(),
            sliding: sources(&placed).map(|node| (node, offsets_of(node))).filter(|it| it.1.len() > 1).collect(),
            source_models: sources(&modelled).map(|node| Modelled { node, is_placed: placed[node] }).collect(),
            target_models: targets()
                .filter(|(_, reads)| reads.model_rotation)
                .map(|(node, reads)| Modelled { node, is_placed: reads.model_position })
                .collect(),
            rotated: targets().filter(|(_, reads)| reads.local_rotation).map(|(node, _)| (node, forms[node])).collect(),
            positioned: targets()
                .filter(|(node, reads)| reads.changed_by_op || program.target[*node].travel != NONE)
                .map(|(node, _)| node)
                .collect(),
            origins: Vec::new(),
        }
    }
}

fn reads_of_ops(program: &Program) -> Vec<Reads> {
    let mut reads = vec![Reads::default(); program.target.len()];
    for op in &program.ops {
        let changed = match *op {
            Op::Shift { node, .. } => [node; 3],
            Op::Reach(limb) => limb.nodes,
            Op::Carry { root, pelvis, .. } => [root, pelvis, pelvis],
            Op::Pin { node, to, .. } => {
                reads[to as usize].read_by_op = true;
                [node; 3]
            }
        };
        for node in changed {
            (reads[node as usize].changed_by_op, reads[node as usize].read_by_op) = (true, true);
        }
    }
    reads
}

/// Adds what each value that is read is itself made from. All of that lies in earlier nodes.
fn spread_upwards(program: &Program, forms: &[Form], reads: &mut [Reads]) {
    for (index, node) in program.target.iter().enumerate().skip(1).rev() {
        let own = &mut reads[index];
        own.local_rotation |= own.read_by_op;
        let is_general = own.local_rotation && matches!(forms[index], Form::General);
        own.model_position |= node.travel != NONE;
        own.model_rotation |= is_general || own.model_position;

        let (own, parent) = (*own, &mut reads[node.parent as usize]);
        parent.read_by_op |= own.read_by_op;
        parent.model_position |= own.model_position;
        parent.model_rotation |= is_general || (own.model_rotation && node.first == NONE);
        if node.travel != NONE {
            reads[program.travels[node.travel as usize].target_base as usize].model_position = true;
        }
    }
}
