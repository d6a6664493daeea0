//! A clip on a robot. It comes from the transfer onto the robot's stand-in, is projected on the hinges, and is then
//! corrected by the whole-body solver. Every choice is made here, for the whole clip.

mod branch;
mod contacts;
mod detours;
mod finish;
mod footing;
mod job;
mod performance;
mod problem;
mod seed;
mod speed;

use std::ops::Range;

pub(crate) use self::finish::RobotFinish;
use self::footing::{Footing, Stance};
use self::performance::Performance;
use self::problem::Problem;
use self::seed::Seed;
use crate::analysis::{Feet, Trajectories};
use crate::cpu::{Watched, models};
use crate::model::RigidPose;
use crate::program::Job;
use crate::rig::HumanoidMap;
use crate::rig::robot::{Robot, StandIn};
use crate::signal::envelope;

/// How long the body takes to rise ahead of a frame that would put its trunk through the floor.
const RISING_SECONDS: f32 = 0.05;

/// A clip on a robot's stand-in, and what was found about its ground.
pub(crate) struct OnStandIn<'a> {
    pub(crate) paths: &'a Trajectories,
    pub(crate) feet: &'a Feet,
    /// The height of the ground under each foot, in each frame of the trajectories.
    pub(crate) grounds: Vec<Vec<f32>>,
    /// The source's humanoid map, and its reference pose as it was aligned.
    pub(crate) source: (&'a HumanoidMap, &'a RigidPose),
    /// The result's frames, among the clip's own.
    pub(crate) kept: Range<usize>,
}

impl OnStandIn<'_> {
    /// The job for a back end, what finishes its result, and notes. Unless it `solves`, the result is the seed.
    pub(crate) fn on_robot(self, robot: &Robot, stand_in: &StandIn, solves: bool) -> (Job, RobotFinish, Vec<String>) {
        let Self { paths, feet, grounds, source, kept } = self;
        let floor: Vec<f32> = grounds[0].iter().zip(&grounds[1]).map(|(left, right)| left.min(*right)).collect();
        // A swimmer has no floor to keep out of, but one who lies on it does.
        let has_floor = feet.is_down.iter().flatten().any(|&is_down| is_down)
            || paths.target(stand_in.pelvis).positions.y.iter().all(|&height| height > 0.0);

        let mut wanted = Performance::new(paths, (robot, stand_in), source);
        let stances = [0, 1].map(|side| Stance::new(paths, feet, side, grounds[side].clone()));
        stances.iter().zip(&mut wanted.limbs).for_each(|(stance, leg)| stance.level(leg));
        let mut seed = Seed::new(robot, &wanted, paths.rate);
        let mut footings = stances.map(|stance| Footing::new(robot, &seed, stance, &wanted, paths));
        let heights = footing::standing_heights(&footings, paths);
        seed.lift(&heights);
        footings.iter_mut().for_each(|foot| foot.lift(&heights));
        let near_floor = if has_floor { contacts::near_floor(robot, &seed, &floor) } else { Vec::new() };
        let is_trunk = |link: usize| link == 0 || robot.waist.contains(&link);
        let trunk: Vec<contacts::Ball> =
            near_floor.iter().flatten().copied().filter(|(mark, _)| is_trunk(mark.link)).collect();
        let depth = |(poses, floor): (&[_], &f32)| {
            trunk.iter().map(|&ball| floor - contacts::height(ball, poses)).fold(0.0, f32::max)
        };
        let heights =
            envelope(&seed.frames().zip(&floor).map(depth).collect::<Vec<f32>>(), paths.frames(RISING_SECONDS));
        seed.lift(&heights);
        for foot in &mut footings {
            foot.lift(&heights);
            foot.plant(robot, paths, feet);
            if has_floor {
                foot.clear_ground(paths);
            }
        }

        let within = paths.own.start + kept.start..paths.own.start + kept.end;
        let played = job::job_of(robot, &seed.motion.cut(paths.own.clone()), paths.job.frames.rate);
        let job = if solves {
            let (encounters, detours) = &contacts::encounters(robot, &seed);
            let floor = has_floor.then_some((&floor[..], &near_floor[..]));
            let problem = Problem { robot, wanted: &wanted, seed: &seed, feet: &footings, floor, encounters, detours };
            problem.solved(played, paths.own.clone(), kept.clone(), paths.is_loop)
        } else {
            job::cut(played, kept.clone())
        };
        let under_feet = footings.iter().map(|foot| (foot.balls.clone(), &foot.stance.ground));
        let floors = under_feet.chain([(near_floor.concat(), &floor)]).filter(|_| has_floor);
        let pivots =
            |frame: usize| footings.each_ref().map(|foot| (foot.bearing(robot, frame).1, foot.stance.hold[frame]));
        let finish = RobotFinish {
            seed: seed.motion.cut(within.clone()),
            rate: paths.job.frames.rate,
            fingers: finger_angles(robot, stand_in, &paths.job, kept),
            floors: floors.map(|(balls, heights)| (balls, heights[within.clone()].to_vec())).collect(),
            pivots: within.clone().filter(|_| solves).map(pivots).collect(),
            held_back: seed.held_back,
        };
        let slips = solves && footings.iter().any(|foot| foot.slips);
        let note = slips.then(|| "a planted foot still slides, since its leg cannot reach that far".to_owned());
        (job, finish, Vec::from_iter(note))
    }
}

/// Each hinge of a finger closes as far as the stand-in's finger does.
fn finger_angles(robot: &Robot, stand_in: &StandIn, job: &Job, frames: Range<usize>) -> Vec<(usize, Vec<f32>)> {
    let fingers = || {
        robot.fingers.iter().enumerate().flat_map(|(side, fingers)| fingers.iter().map(move |finger| (side, finger)))
    };
    let joints =
        fingers().flat_map(|(side, finger)| [stand_in.limbs[1][side][2], stand_in.fingers[side][finger.follows][1]]);
    // A finger that the source lacks has no node, and stays open.
    let nodes: Vec<Option<usize>> = joints.map(|joint| job.program.target_node(joint)).collect();
    if nodes.is_empty() {
        return Vec::new();
    }
    let watched: Vec<Watched> = nodes.iter().map(|node| Watched::wholly(node.unwrap_or(0))).collect();
    let [_, tracks] = models(job, [&[], &watched]);
    let mut angles = Vec::new();
    for (((side, finger), tracks), nodes) in fingers().zip(tracks.chunks(2)).zip(nodes.chunks(2)) {
        let closure = |frame: usize| match nodes[1] {
            Some(_) => StandIn::closure(
                side,
                finger.follows,
                tracks[0].rotations[frame].conjugate() * tracks[1].rotations[frame],
            ),
            None => 0.0,
        };
        let closures: Vec<f32> = frames.clone().map(closure).collect();
        let hinge = |&(dof, [open, closed]): &(usize, [f32; 2])| {
            (dof, closures.iter().map(|share| open + (closed - open) * share).collect())
        };
        angles.extend(finger.hinges.iter().map(hinge));
    }
    angles
}
