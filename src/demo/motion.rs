//! The clips that a made character can perform.

use std::f32::consts::TAU;

use glam::Vec3;

use super::Humanoid;
use super::key_pose::{Arm, FootPose, KeyPose, turned};
use super::mannequin::PALM_HALF_THICKNESS;
use super::walk::Walk;
use crate::math::align_axes;
use crate::model::Clip;
use crate::signal::ramp;

const JUMP_SECONDS: f64 = 2.2;
const CLAPS_PER_SECOND: f32 = 2.0;
const GRAVITY: f32 = 9.81;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// Straight along +Z.
    Walk,
    /// Curving left, about 40° a second.
    TurningWalk,
    /// A walk on the spot, whose last frame equals its first.
    Treadmill,
    /// Standing jumps forwards: as many whole ones as fit at about 2.2 s each.
    Jump,
    /// With the right hand.
    Wave,
    /// The palms meet at each whole half second, except within 0.5 s of the ends.
    Clap,
}

impl Action {
    pub(crate) const ALL: [Self; 6] =
        [Self::Walk, Self::TurningWalk, Self::Treadmill, Self::Jump, Self::Wave, Self::Clap];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Walk => "walk",
            Self::TurningWalk => "turning_walk",
            Self::Treadmill => "treadmill",
            Self::Jump => "jump",
            Self::Wave => "wave",
            Self::Clap => "clap",
        }
    }
}

impl Humanoid {
    /// A clip named after the motion, with `round(seconds × rate) + 1` frames. The rate must be above zero.
    pub(crate) fn clip(&self, motion: Action, seconds: f64, rate: f64) -> Clip {
        let steps = (seconds * rate).round() as usize;
        let seconds = steps.max(1) as f64 / rate;
        let fitted = |period: f64| seconds / (seconds / period).round().max(1.0);
        let (cycle, jump) = (Walk::cycle_seconds(self), fitted(JUMP_SECONDS));
        let walk = Walk::new(self, if motion == Action::TurningWalk { 0.53 / self.leg_metres() } else { 0.0 });
        let key_pose = |time: f64| match motion {
            Action::Walk | Action::TurningWalk => walk.key_pose(time / cycle),
            Action::Treadmill => {
                let cycles = (time / fitted(cycle)).fract();
                shifted(walk.key_pose(cycles), -walk.path(cycles).0)
            }
            Action::Jump => self.jumping(time / jump, jump as f32),
            Action::Wave => self.waving(time as f32, seconds as f32),
            Action::Clap => self.clapping(time as f32, seconds as f32),
        };
        let frames: Vec<_> = (0..=steps).flat_map(|frame| self.pose(&key_pose(frame as f64 / rate))).collect();
        Clip::from_frames(motion.name(), &self.rig().nodes, rate, &frames).expect("a made pose is finite")
    }

    fn jumping(&self, jumps: f64, jump_seconds: f32) -> KeyPose {
        const TAKE_OFF: f32 = 0.42;
        const LANDING: f32 = 0.62;
        let (phase, leg) = (jumps.fract() as f32, self.leg_metres());
        let share = |from: f32, to: f32| ((phase - from) / (to - from)).clamp(0.0, 1.0);
        // The legs push ever faster up to take-off, and brake from the landing on.
        let (push, flight) = (share(0.3, TAKE_OFF).powi(2), share(TAKE_OFF, LANDING));
        let brake = 1.0 - (1.0 - share(LANDING, 0.72)).powi(2);
        let crouch = ramp(0.06, 0.3, phase) - push + 0.8 * (brake - ramp(0.72, 0.97, phase));
        let tiptoe = push.powi(2) - ramp(LANDING, 0.66, phase);
        let arc = 4.0 * flight * (1.0 - flight);
        let rise = GRAVITY * ((LANDING - TAKE_OFF) * jump_seconds).powi(2) / 8.0 * arc;
        let length = 0.7 * leg;

        let mut key_pose = self.standing();
        let flat = self.ankle(&key_pose.feet[0]);
        for foot in &mut key_pose.feet {
            foot.roll_degrees = 35.0 * tiptoe;
            foot.print += Vec3::new(0.0, rise + 0.14 * leg * arc * arc, length * ramp(0.0, 1.0, flight));
        }
        let heels_up = self.ankle(&FootPose { roll_degrees: 35.0 * tiptoe, ..self.standing().feet[0] }) - flat;
        let forwards = length * (0.12 * push + 0.76 * flight + 0.12 * brake) - 0.14 * leg * crouch;
        key_pose.centre += Vec3::new(0.0, rise + 0.85 * heels_up.y - 0.28 * leg * crouch, forwards);
        key_pose.hips = turned(0.0, 32.0 * crouch + 8.0 * arc, 0.0);
        key_pose.chest = turned(0.0, 44.0 * crouch + 4.0 * arc, 0.0);
        key_pose.head = turned(0.0, 12.0 * crouch, 0.0);
        let raised = ramp(0.28, 0.47, phase) - 0.55 * ramp(0.5, 0.68, phase) - 0.45 * ramp(0.7, 0.98, phase);
        let drawn_back = ramp(0.06, 0.28, phase) - ramp(0.28, 0.4, phase);
        key_pose.arms = [self.hanging_arm(105.0 * raised - 30.0 * drawn_back - 3.0, 16.0 + 25.0 * raised); 2];
        shifted(key_pose, Vec3::Z * length * jumps.floor() as f32)
    }

    fn waving(&self, time: f32, seconds: f32) -> KeyPose {
        let (raised, mut key_pose) = (gesture(time, seconds), self.standing());
        let sweep = |lag: f32| (TAU * (1.8 * time - lag)).sin();
        let [upper, lower] = self.build().arm.map(|bone| bone / (self.build().arm[0] + self.build().arm[1]));
        let elbow = Vec3::new(0.88, 0.0, 0.47) * upper;
        let upright = |degrees: f32| turned(-20.0, 8.0, degrees) * Vec3::Y;
        let waving = Arm {
            wrist: elbow + upright(20.0 * sweep(0.0) - 12.0) * lower,
            elbow_towards: Vec3::new(0.6, -0.8, 0.0),
            hand: (align_axes([Vec3::X, Vec3::NEG_Y], [upright(30.0 * sweep(0.1) - 8.0), Vec3::Z]), 1.0),
            finger_curl_degrees: 2.0,
        };
        key_pose.arms[1] = key_pose.arms[1].blend(waving, raised);
        key_pose.centre += Vec3::new(0.035, -0.008, 0.0) * self.leg_metres() * raised;
        key_pose.hips = turned(0.0, 0.0, 2.5 * raised);
        key_pose.chest = turned(-4.0 * raised, 0.0, (0.6 * sweep(0.0) - 3.0) * raised);
        key_pose.head = turned(-6.0 * raised, -3.0 * raised, 4.0 * raised);
        key_pose
    }

    fn clapping(&self, time: f32, seconds: f32) -> KeyPose {
        let (raised, mut key_pose) = (gesture(time, seconds), self.standing());
        let [shoulder, elbow, wrist] = self.parts().sides[0].arm.map(|joint| self.t_position(joint));
        let length = shoulder.distance(wrist);
        let apart = (0.5 * TAU * CLAPS_PER_SECOND * time).sin().abs().powf(1.5);
        let from_middle = PALM_HALF_THICKNESS * elbow.distance(wrist) + 0.24 * length * apart;
        let fingers = turned(14.0 * apart, -30.0, 0.0) * Vec3::Z;
        let clapping = Arm {
            wrist: Vec3::new((from_middle - shoulder.x) / length, -0.3, 0.58),
            elbow_towards: Vec3::new(0.7, -0.7, -0.3),
            hand: (align_axes([Vec3::X, Vec3::NEG_Y], [fingers, Vec3::NEG_X]), 1.0),
            finger_curl_degrees: 1.0 + 5.0 * apart,
        };
        key_pose.arms = key_pose.arms.map(|arm| arm.blend(clapping, raised));
        key_pose.centre.y -= 0.012 * self.leg_metres() * raised * (1.0 + (TAU * CLAPS_PER_SECOND * time).cos()) / 2.0;
        key_pose.chest = turned(0.0, (3.0 - 2.0 * apart) * raised, 0.0);
        key_pose.head = turned(0.0, (4.0 - 3.0 * apart) * raised, 0.0);
        key_pose
    }
}

/// Rises to 1 at the start of a clip and falls again at its end.
fn gesture(time: f32, seconds: f32) -> f32 {
    let lead = (seconds / 3.0).min(0.5);
    ramp(0.0, lead, time) * ramp(0.0, lead, seconds - time)
}

fn shifted(mut key_pose: KeyPose, by: Vec3) -> KeyPose {
    key_pose.centre += by;
    key_pose.feet.iter_mut().for_each(|foot| foot.print += by);
    key_pose
}
