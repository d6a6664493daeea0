//! A surface for a bare skeleton, made of closed tubes that overlap.

use glam::Vec3;

use super::loft::{Handover, Tube, section};
use crate::model::{RestPose, Skeleton, SkinBone, SkinnedMesh};

/// How far the sole reaches behind the ankle, as a share of how far the ball is ahead of it.
pub(super) const HEEL_SHARE: f32 = 0.4;
/// In lengths of the forearm.
pub(super) const PALM_HALF_THICKNESS: f32 = 0.06;

/// A mesh bound to `rest`, in its model space, with every joint proper as a bone.
///
/// A humanoid with Mixamo's, Unreal's or SOMA's names that stands on y = 0 and faces +Z becomes a body with a
/// trunk, a head, hands and flat soles. Any other skeleton gets a rounded rod for each bone.
pub(crate) fn mannequin(rest: &RestPose) -> SkinnedMesh {
    mannequin_of_girth(rest, 1.0)
}

pub(super) fn mannequin_of_girth(rest: &RestPose, girth: f32) -> SkinnedMesh {
    let (skeleton, models) = (rest.skeleton(), rest.model_matrices(&[]));
    let mut mesh = SkinnedMesh::default();
    let mut bones = vec![0; skeleton.len()];
    for joint in 0..skeleton.len() {
        let inverse_bind = models[joint].inverse();
        if skeleton.is_bone(joint) && inverse_bind.is_finite() {
            bones[joint] = mesh.bones.len() as u32;
            mesh.bones.push(SkinBone { joint, inverse_bind });
        } else if let Some(parent) = skeleton.parent(joint) {
            bones[joint] = bones[parent];
        }
    }
    let at = models.iter().map(|model| model.w_axis.truncate()).collect();
    let frame = Frame { skeleton, children: skeleton.children(), at, bones };
    match Mannequin::find(&frame, girth) {
        Some(mannequin) => {
            mannequin.tubes().iter().for_each(|tube| tube.add_to(&mut mesh));
            // The feet are made a little too deep, so that this leaves them flat soles.
            mesh.vertices.iter_mut().for_each(|vertex| vertex.position.y = vertex.position.y.max(0.0));
        }
        None if mesh.bones.is_empty() => {}
        None => frame.rods().iter().for_each(|tube| tube.add_to(&mut mesh)),
    }
    mesh
}

/// The skeleton at rest. Each list has an entry for every joint.
struct Frame<'a> {
    skeleton: &'a Skeleton,
    children: Vec<Vec<usize>>,
    at: Vec<Vec3>,
    bones: Vec<u32>,
}

impl Frame<'_> {
    fn rods(&self) -> Vec<Tube> {
        let size = self.at.iter().map(|at| at.distance(self.at[0])).fold(0.0, f32::max);
        let rod = |joint: usize| {
            let parent = self.skeleton.parent(joint).filter(|&parent| self.skeleton.is_bone(parent))?;
            let (from, to) = (self.at[parent], self.at[joint]);
            let radius = (0.2 * from.distance(to)).min(0.05 * size);
            let sections = [(from, radius), (to, 0.8 * radius)].map(|(at, radius)| section(at, radius, radius));
            let handovers = vec![self.handover(joint, to - from, radius)];
            let tube = Tube { detail: [10, 5], handovers, ..Tube::new(self.bones[parent], sections.into(), Vec3::Z) };
            (radius > 1e-4 * size).then_some(tube)
        };
        let mut rods: Vec<Tube> = (0..self.at.len()).filter_map(rod).collect();
        if rods.is_empty() {
            let ball = [-0.01, 0.01].map(|y| section(self.at[0] + Vec3::Y * y, 0.05, 0.05));
            rods.push(Tube::new(0, ball.into(), Vec3::Z));
        }
        rods
    }

    fn handover(&self, joint: usize, along: Vec3, reach: f32) -> Handover {
        Handover { bone: self.bones[joint], at: self.at[joint], reach: along.normalize_or(Vec3::Y) * reach }
    }

    /// The joint with one of these names, whatever its case or prefix, then its ancestors.
    fn lineage_of(&self, names: [&str; 2]) -> Option<Vec<usize>> {
        let is_named = |joint: &usize| {
            let name = self.skeleton.name(*joint).rsplit(':').next().unwrap_or_default();
            names.iter().any(|wanted| name.eq_ignore_ascii_case(wanted))
        };
        Some(self.skeleton.with_ancestors((0..self.at.len()).find(is_named)?).collect())
    }
}

/// A humanoid's joints, and the size of its flesh.
struct Mannequin<'a> {
    frame: &'a Frame<'a>,
    /// From the hips to the head.
    trunk: Vec<usize>,
    /// Clavicle, upper arm, forearm and hand.
    arms: [[usize; 4]; 2],
    /// Thigh, shin, foot and toe.
    legs: [[usize; 4]; 2],
    /// One metre of an ordinary adult's flesh. Radii are in this unit.
    flesh: f32,
}

impl<'a> Mannequin<'a> {
    fn find(frame: &'a Frame<'a>, girth: f32) -> Option<Self> {
        let arm =
            |names| frame.lineage_of(names)?.first_chunk().map(|&[hand, fore, upper, top]| [top, upper, fore, hand]);
        let leg = |names| {
            let [foot, shin, thigh] = *frame.lineage_of(names)?.first_chunk()?;
            Some([thigh, shin, foot, *frame.children[foot].first()?])
        };
        let arms = [arm(["LeftHand", "hand_l"])?, arm(["RightHand", "hand_r"])?];
        let legs = [leg(["LeftFoot", "foot_l"])?, leg(["RightFoot", "foot_r"])?];
        let mut trunk = frame.lineage_of(["Head"; 2])?;
        trunk.truncate(1 + trunk.iter().position(|&joint| frame.skeleton.is_within(legs[0][0], joint))?);
        trunk.reverse();

        let (at, head) = (&frame.at, frame.at[*trunk.last()?]);
        let stands = |[thigh, shin, foot, toe]: [usize; 4]| {
            [0.0, at[foot].y, at[shin].y, at[thigh].y, at[arms[0][1]].y, head.y].is_sorted_by(|low, high| low < high)
                && at[foot].y < 0.2 * head.y
                && at[toe].z > at[foot].z
        };
        let has_length = |arm: [usize; 4]| at[arm[1]] != at[arm[2]] && at[arm[2]] != at[arm[3]];
        (legs.into_iter().all(stands) && arms.into_iter().all(has_length)).then_some(Self {
            frame,
            trunk,
            arms,
            legs,
            flesh: girth * head.y / 1.584,
        })
    }

    fn tubes(&self) -> Vec<Tube> {
        let mut tubes = vec![self.trunk()];
        tubes.extend(self.head());
        for side in 0..2 {
            tubes.extend([self.arm(side), self.leg(side), self.foot(side)]);
            tubes.extend(self.hand(side));
        }
        tubes
    }

    fn trunk(&self) -> Tube {
        let (at, flesh) = (&self.frame.at, self.flesh);
        let [hips, shoulders] = [self.legs.map(|leg| at[leg[0]]), self.arms.map(|arm| at[arm[1]])];
        let [hip_width, shoulder_width] = [hips, shoulders].map(|[left, right]| left.distance(right) / 2.0);
        let [low, high] = [hips, shoulders].map(|[left, right]| left.midpoint(right));
        let head = at[self.trunk[self.trunk.len() - 1]];
        let (seat, ribs) = (hip_width + 0.074 * flesh, shoulder_width - 0.02 * flesh);
        let level = |share: f32, forwards: f32| low.lerp(high, share) + Vec3::Z * forwards * flesh;
        let sections = vec![
            section(level(0.0, -0.008), seat, 0.108 * flesh),
            section(level(0.16, -0.002), 0.95 * seat, 0.104 * flesh),
            section(level(0.38, 0.006), 0.42 * (seat + ribs), 0.094 * flesh),
            section(level(0.62, 0.01), 0.95 * ribs, 0.11 * flesh),
            section(level(0.84, 0.008), 1.04 * ribs, 0.115 * flesh),
            section(level(1.03, 0.0), shoulder_width + 0.015 * flesh, 0.085 * flesh),
            section(high.lerp(head, 0.36), 0.8 * shoulder_width, 0.066 * flesh),
            section(high.lerp(head, 0.58), 0.058 * flesh, 0.053 * flesh),
            section(head, 0.046 * flesh, 0.048 * flesh),
        ];
        let handover = |pair: &[usize]| {
            self.frame.handover(pair[1], Vec3::Y, (0.7 * at[pair[0]].distance(at[pair[1]])).max(0.01 * flesh))
        };
        Tube {
            caps: [0.1 * flesh, 0.03 * flesh],
            detail: [28, 3],
            roundness: 0.88,
            handovers: self.trunk.windows(2).map(handover).collect(),
            ..Tube::new(self.frame.bones[self.trunk[0]], sections, Vec3::Z)
        }
    }

    /// The skull, a nose to show the facing, and ears.
    fn head(&self) -> [Tube; 3] {
        let (frame, joint) = (self.frame, self.trunk[self.trunk.len() - 1]);
        let (base, bone) = (frame.at[joint], frame.bones[joint]);
        let crown = frame.children[joint].iter().map(|&child| frame.at[child].y - base.y).fold(0.0, f32::max);
        let size = if crown > 0.07 * base.y { crown } else { 0.095 * base.y };
        let part = |rows: &[([f32; 3], f32, f32)]| {
            let sections = rows
                .iter()
                .map(|&(at, across, deep)| section(base + Vec3::from(at) * size, across * size, deep * size));
            Tube::new(bone, sections.collect(), Vec3::Z)
        };
        let skull =
            part(&[([0.0, -0.05, 0.16], 0.33, 0.38), ([0.0, 0.22, 0.12], 0.43, 0.52), ([0.0, 0.52, 0.08], 0.46, 0.56)]);
        let nose = part(&[([0.0, 0.16, 0.63], 0.08, 0.1), ([0.0, 0.38, 0.57], 0.045, 0.07)]);
        let ears = part(&[([-0.46, 0.28, 0.05], 0.14, 0.08), ([0.46, 0.28, 0.05], 0.14, 0.08)]);
        [
            Tube { caps: [0.26 * size, 0.48 * size], detail: [24, 3], ..skull },
            Tube { caps: [0.05 * size; 2], detail: [10, 2], ..nose },
            Tube { caps: [0.04 * size; 2], detail: [10, 1], ..ears },
        ]
    }

    /// A tube along two bones, from rows of a place (0, 1 and 2 are the joints) and two radii.
    fn limb(&self, parent: usize, joints: [usize; 3], rows: &[[f32; 3]], reaches: [f32; 3]) -> Tube {
        let [start, middle, end] = joints.map(|joint| self.frame.at[joint]);
        let place = |share: f32| if share < 1.0 { start.lerp(middle, share) } else { middle.lerp(end, share - 1.0) };
        let sections =
            rows.iter().map(|&[share, across, deep]| section(place(share), across * self.flesh, deep * self.flesh));
        let alongs = [middle - start, end - start, end - middle];
        let handovers = (0..3).map(|step| self.frame.handover(joints[step], alongs[step], reaches[step] * self.flesh));
        Tube { handovers: handovers.collect(), ..Tube::new(self.frame.bones[parent], sections.collect(), Vec3::Z) }
    }

    fn arm(&self, side: usize) -> Tube {
        let [clavicle, joints @ ..] = self.arms[side];
        let forearm = self.frame.at[joints[1]].distance(self.frame.at[joints[2]]) / self.flesh;
        let rows = [
            [0.0, 0.056, 0.058],
            [0.22, 0.053, 0.054],
            [0.55, 0.045, 0.047],
            [0.88, 0.037, 0.038],
            [1.06, 0.037, 0.039],
            [1.3, 0.038, 0.041],
            [1.75, 0.026, 0.03],
            [1.98, 0.07 * forearm, 0.1 * forearm],
        ];
        let mut arm = self.limb(clavicle, joints, &rows, [0.01, 0.05, 0.02]);
        // The shoulder is a ball about its joint, which keeps its shape at any angle if the arm has all of it.
        arm.first_bone = arm.handovers.remove(0).bone;
        arm
    }

    fn leg(&self, side: usize) -> Tube {
        let [joints @ .., _] = self.legs[side];
        let rows = [
            [0.0, 0.078, 0.09],
            [0.25, 0.078, 0.086],
            [0.6, 0.066, 0.071],
            [0.9, 0.05, 0.054],
            [1.07, 0.048, 0.051],
            [1.32, 0.052, 0.057],
            [1.75, 0.033, 0.036],
            [2.0, 0.03, 0.035],
        ];
        let mut leg = self.limb(self.trunk[0], joints, &rows, [0.05, 0.06, 0.025]);
        leg.handovers[0].at.y += 0.04 * self.flesh;
        leg.caps = [0.11 * self.flesh, 0.3 * self.frame.at[joints[2]].y];
        leg
    }

    fn foot(&self, side: usize) -> Tube {
        let [.., foot, toe] = self.legs[side];
        let (ankle, ball) = (self.frame.at[foot], self.frame.at[toe]);
        let ahead = (ball - ankle).with_y(0.0);
        let rows = [[-0.2, 0.85, 0.85], [0.1, 0.92, 1.15], [0.5, 1.0, 0.85], [1.0, 1.15, 0.52], [1.25, 1.05, 0.42]];
        let sections = rows.map(|[share, width, top]| {
            let (top, bottom) = (top * ankle.y, -0.08 * ankle.y);
            let centre = (ankle + ahead * share).with_y((top + bottom) / 2.0);
            section(centre, 0.04 * self.flesh * width, (top - bottom) / 2.0)
        });
        Tube {
            caps: [(HEEL_SHARE - 0.2) * ahead.length(), 0.25 * ahead.length()],
            roundness: 0.75,
            handovers: vec![self.frame.handover(toe, ahead, 0.12 * ahead.length())],
            ..Tube::new(self.frame.bones[foot], sections.into(), Vec3::Y)
        }
    }

    /// A palm with the skeleton's fingers, or a mitten if it has none.
    fn hand(&self, side: usize) -> Vec<Tube> {
        let (frame, [.., elbow, hand]) = (self.frame, self.arms[side]);
        let (wrist, along) = (frame.at[hand], frame.at[hand] - frame.at[elbow]);
        let (size, thumbwards) = (along.length(), Vec3::Z.reject_from(along).normalize_or(Vec3::Y));
        let part = |rows: &[[f32; 4]]| {
            let sections = rows.iter().map(|&[out, aside, thick, wide]| {
                section(wrist + along * out + thumbwards * aside * size, thick * size, wide * size)
            });
            Tube { detail: [12, 2], ..Tube::new(frame.bones[hand], sections.collect(), thumbwards) }
        };
        let chain =
            |&first: &usize| std::iter::successors(Some(first), |&joint| frame.children[joint].first().copied());
        let chains = frame.children[hand].iter().map(|first| chain(first).collect::<Vec<usize>>());
        let mut tubes: Vec<Tube> = chains.filter_map(|chain| self.finger(hand, &chain, size)).collect();

        let thick = PALM_HALF_THICKNESS;
        let mut palm = vec![[0.0, 0.0, thick, 0.1], [0.16, 0.0, thick, 0.15], [0.33, 0.0, 0.85 * thick, 0.15]];
        if tubes.is_empty() {
            palm.extend([[0.4, 0.0, thick, 0.19], [0.62, 0.0, 0.8 * thick, 0.16]]);
            palm.remove(2);
            tubes.push(part(&[[0.12, 0.09, thick, 0.07], [0.38, 0.27, 0.8 * thick, 0.05]]));
        }
        let fingertips = if palm.len() > 3 { 0.13 } else { 0.06 };
        tubes.push(Tube { caps: [0.05 * size, fingertips * size], roundness: 0.75, ..part(&palm) });
        tubes
    }

    fn finger(&self, hand: usize, chain: &[usize], size: f32) -> Option<Tube> {
        let mut points: Vec<Vec3> = chain.iter().map(|&joint| self.frame.at[joint]).collect();
        points.dedup();
        let radius = 0.038 * size;
        match points[..] {
            _ if points.len() < 3 || points.len() < chain.len() => return None,
            // Three joints have no tip among them.
            [_, before, last] => points.push(before.lerp(last, 1.85)),
            _ => {}
        }
        let last = points.len() - 1;
        points[last] = points[last].lerp(points[last - 1], 0.3);
        let sections = points.iter().enumerate().map(|(step, &at)| {
            let radius = radius * (1.1 - 0.3 * step as f32 / last as f32);
            section(at, radius, radius)
        });
        let handover = |step: usize| self.frame.handover(chain[step], points[step + 1] - points[step], 0.8 * radius);
        let tube = Tube::new(self.frame.bones[hand], sections.collect(), Vec3::Z);
        Some(Tube { detail: [8, 2], handovers: (0..last).map(handover).collect(), ..tube })
    }
}
