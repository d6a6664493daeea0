//! One pose or one clip at a time, with no set-up, for programs that embed the library.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use glam::Mat4;
use serde::{Serialize, Serializer};

use super::{Explanation, Prepared, Source, Target};
use crate::analysis::Aim;
use crate::constraints::Palm;
use crate::error::{Error, Result};
use crate::formats::{Asset, Document};
use crate::kernels::FrameBuffers;
use crate::model::{Clip, InheritedScale, Pose, RestPose, Rig, Transform};
use crate::program::{Goal, Placement};
use crate::rig::RepairedRig;

/// All that was decided for one source on one [`Target`], ready to be applied to single poses.
///
/// `Display` and `Serialize` give what `rigshift plan` prints. It holds working buffers, so clone one for each thread.
#[derive(Clone, Debug)]
pub struct Plan {
    explanation: Arc<Explanation>,
    compiled: Arc<crate::plan::CompiledPlan>,
    source_rest: RestPose,
    /// For each source joint, with the fitted scale of travel where there is one.
    source_scales: Vec<InheritedScale>,
    aims: Vec<Aim>,
    palms: Vec<Palm>,
    is_mirrored: bool,
    placement: Placement,
    frame: FrameBuffers,
    /// For the source and the target, where their files' joints hang loose.
    repaired: [Option<RepairedPose>; 2],
}

/// A pose on a joined rig, with the room to convert it.
#[derive(Clone, Debug)]
struct RepairedPose {
    repaired: Arc<RepairedRig>,
    locals: Vec<Transform>,
    models: Vec<Mat4>,
}

impl RepairedPose {
    fn new(repaired: Arc<RepairedRig>) -> Self {
        let nodes = &repaired.rig.nodes;
        Self { locals: nodes.locals().to_vec(), models: nodes.model_matrices(&[]), repaired }
    }
}

impl Asset {
    /// A rig that a program holds, with no clips and no mesh. As in BVH, its units and up axis may be any.
    /// Messages call it `name`.
    pub fn from_rest(name: impl AsRef<Path>, rest: RestPose) -> Self {
        Self::new(name.as_ref(), Rig { states_axes: false, ..Rig::new(rest) }, Vec::new(), Document::Plain(None))
    }
}

impl Target {
    /// Decides how poses of `source` go onto this character. What only motion can tell (the floor, and the reference
    /// pose of a file that has none) is fitted to `clip`; without one, the source is taken to stand at rest.
    ///
    /// ```
    /// use rigshift::{Asset, Settings, Target};
    ///
    /// let (source, hero) = (Asset::demo_clips(), Target::new(Asset::demo_character(1), Settings::default())?);
    /// let mut plan = hero.plan(&source, source.clips().first())?;
    /// let mut locals = hero.asset().rest().locals().to_vec();
    /// plan.apply(&source.rest().pose(), &mut locals)?;
    /// assert!(plan.to_string().contains("Joint map"));
    /// # Ok::<(), rigshift::Error>(())
    /// ```
    pub fn plan(&self, source: &Asset, clip: Option<&Clip>) -> Result<Plan> {
        let studied = Source::new(source, clip);
        let Prepared { job, plan, analysis, config, .. } = self.prepare_one(&studied)?;
        let (reference, mut source_scales) = (&analysis.reference, analysis.reference.scales.clone());
        if let (Some(scale), Ok(humanoid)) = (analysis.travel_scale, &reference.humanoid) {
            reference.skeleton.with_ancestors(humanoid.pelvis).for_each(|joint| source_scales[joint].0 *= scale);
        }
        Ok(Plan {
            explanation: Arc::new(self.explain(&studied)?),
            source_rest: source.rest().clone(),
            aims: analysis.aims.clone(),
            palms: Palm::all(&analysis, &plan, &config.character),
            is_mirrored: reference.is_mirrored,
            placement: job.placement,
            frame: FrameBuffers::new(&job.program),
            repaired: [&analysis.repaired, &config.character.repaired]
                .map(|repaired| repaired.clone().map(RepairedPose::new)),
            compiled: plan,
            source_scales,
        })
    }

    /// A whole clip on this character, as a run would write it, computed on the CPU. The clip may be one of `source`'s
    /// or any other that was sampled in its rest. It is planned afresh, so the result depends on no other clip.
    pub fn bake(&self, source: &Asset, clip: &Clip) -> Result<Clip> {
        let prepared = self.prepare_one(&Source::new(source, Some(clip)))?;
        prepared.finish(crate::cpu::run(&prepared.job))
    }

    /// For callers that have room for one result only.
    pub(crate) fn prepare_one(&self, source: &Source) -> Result<Prepared> {
        match <[Prepared; 1]>::try_from(self.prepare(source)?) {
            Ok([only]) => Ok(only),
            Err(_) => {
                Err(Error::settings("`mirror = \"both\"` makes two clips of one; use a second target with \"only\""))
            }
        }
    }
}

impl Plan {
    /// Retargets one pose into `target_locals`, which has one entry per target joint. Does not allocate.
    ///
    /// The result is that of [`Target::bake`].
    ///
    /// Fails if the pose belongs to another rest, or if the settings ask for what only [`Target::bake`] does: IK, root
    /// motion or mirroring.
    pub fn apply(&mut self, source_pose: &Pose, target_locals: &mut [Transform]) -> Result<()> {
        self.source_rest.check_accepts_pose(source_pose)?;
        let crate::plan::CompiledPlan { program, output, goals, .. } = &*self.compiled;
        if self.is_mirrored || !goals.is_empty() {
            return Err(Error::settings("IK, root motion and mirroring work on whole clips; use `bake`"));
        }
        let (room, joints) = (target_locals.len(), output.default_locals().len());
        if room != joints {
            return Err(Error::mismatch(format!("the output has room for {room} of the target's {joints} joints")));
        }
        let ([of_source, of_target], mut source_locals) = (&mut self.repaired, source_pose.locals());
        if let Some(RepairedPose { repaired, locals, models }) = of_source {
            repaired.from_file.write_pose(source_locals, models, locals);
            source_locals = locals;
        }
        let local = |joint: usize| self.source_scales[joint].fold(&source_locals[joint]);
        let locals = &mut self.frame.source_locals;
        program.source.iter().zip(&mut *locals).skip(1).for_each(|(node, folded)| *folded = local(node.joint as usize));
        self.aims.iter().for_each(|aim| aim.rotate_pose(program, locals));
        for palm in &self.palms {
            let turn = palm.rotation(local);
            program.source_node(palm.hand).into_iter().for_each(|node| locals[node].rotation *= turn);
            for node in palm.children.iter().filter_map(|&child| program.source_node(child)) {
                locals[node].rotation = turn.conjugate() * locals[node].rotation;
            }
        }
        self.frame.transfer(program, &self.placement);
        self.frame.finish(program, |_| Goal::IDENTITY);
        match of_target {
            Some(RepairedPose { repaired, locals, models }) => {
                output.write_pose(program, &self.frame.target_locals, locals);
                repaired.to_file.write_pose(locals, models, target_locals);
            }
            None => output.write_pose(program, &self.frame.target_locals, target_locals),
        }
        Ok(())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.explanation.fmt(f)
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.explanation.serialize(serializer)
    }
}
