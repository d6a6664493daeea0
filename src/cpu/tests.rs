use super::fold::LocalRotation;
use super::schedule::forms_in;
use super::*;
use crate::kernels::FrameBuffers;
use crate::kernels::fixtures::{LEG_LENGTH, random_job, test_jobs};
use crate::kernels::solver::fixtures::{self, solve_jobs};
use crate::model::{InheritedScale, Joint, RestPose, Rigid, Skeleton, Transform};
use crate::parity::Parity;
use crate::program::{Goal, Output};

#[test]
fn random_jobs_match_the_reference_at_the_best_level_and_the_baseline() {
    for (seed, job) in test_jobs(250).into_iter().enumerate() {
        for level in [Level::new(), Level::baseline()] {
            let parity = Parity::with_reference(&job, &run_at(level, &job, PIECE_FRAMES), LEG_LENGTH);
            assert!(parity.passes(), "seed {seed}, {level:?}: {parity}");
        }
    }
}

#[test]
fn where_a_clip_is_cut_changes_no_bit() {
    for seed in 0..60 {
        let job = random_job(seed);
        for piece_frames in [1, 13, 32] {
            assert!(run_at(Level::new(), &job, piece_frames) == run(&job), "seed {seed}, {piece_frames} frames");
        }
    }
}

#[test]
#[cfg(feature = "runner")]
fn results_that_are_written_over_their_keys_are_the_same() {
    let mut reused = 0;
    for seed in 0..200 {
        let (expected, job) = (run(&random_job(seed)), random_job(seed));
        // Keys that something else still holds must stay as they are.
        let (held, copy) = (job.motion.rotations[0].clone(), job.motion.rotations[0].to_vec());
        let places: Vec<_> = job.motion.rotations.iter().map(|keys| keys.as_ptr()).collect();
        let poses = in_place::run_in_windows(job, 1 + seed as usize % 20);
        assert!(poses == expected && *held == copy, "seed {seed}");
        reused += poses.rotations.iter().filter(|results| places.contains(&results.as_ptr())).count();
    }
    assert!(reused > 100, "{reused}");
}

fn solve_at(level: Level, job: &Job, piece_frames: usize) -> Poses {
    job.solve_and_run(run, |problem, seed| solve::solve_in_pieces(level, (problem, seed), piece_frames))
}

#[test]
fn solves_match_the_reference_at_the_best_level_and_the_baseline() {
    let mut worst_misses = [0.0_f32; crate::program::Term::COUNT];
    for (index, job) in solve_jobs().iter().enumerate() {
        let expected = crate::kernels::run(job);
        for level in [Level::new(), Level::baseline()] {
            let parity = Parity::between(job, &expected, &solve_at(level, job, PIECE_FRAMES), fixtures::LEG_LENGTH);
            assert!(parity.passes(), "job {index}, {level:?}: {parity}");
        }
        for (worst, misses) in worst_misses.iter_mut().zip(&expected.misses) {
            *worst = misses.iter().copied().fold(*worst, f32::max);
        }
    }
    assert!(worst_misses.iter().all(|&miss| miss > 1e-3), "every term must have work to do: {worst_misses:?}");
}

#[test]
fn where_a_solve_is_cut_changes_no_bit() {
    for (index, job) in solve_jobs().iter().enumerate().skip(5) {
        let whole = run(job);
        for piece_frames in [3, 13] {
            assert!(solve_at(Level::new(), job, piece_frames) == whole, "job {index}, {piece_frames} frames");
        }
    }
}

#[test]
#[cfg(feature = "gpu")]
fn a_job_that_is_solved_beforehand_gives_the_same_poses() {
    let job = fixtures::Creature::new(2).job(3, 9);
    let ready = solved(&job);
    assert!(ready.solve.is_none() && run(&ready) == Poses { misses: Vec::new(), ..run(&job) });
}

#[test]
fn the_random_jobs_take_every_path() {
    let jobs: Vec<Job> = (0..60).map(random_job).collect();
    let forms: Vec<LocalRotation> = jobs.iter().flat_map(forms_in).collect();
    let origins: Vec<TrackOrigin<'_>> = jobs.iter().flat_map(|job| TileSchedule::new(job).origins).collect();
    let counts = [
        forms.iter().filter(|form| matches!(form, LocalRotation::Folded(..))).count(),
        forms.iter().filter(|form| matches!(form, LocalRotation::General)).count(),
        origins.iter().filter(|origin| matches!(origin, TrackOrigin::Constant(_))).count(),
        origins.iter().filter(|origin| matches!(origin, TrackOrigin::Keys(..))).count(),
    ];
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn single_poses_match_the_reference_whatever_the_buffers_held() {
    let mut straight_joints = 0;
    for seed in 0..120 {
        let mut job = random_job(seed);
        job.goals.iter_mut().for_each(|goals| std::sync::Arc::make_mut(goals).fill(Goal::IDENTITY));
        let (program, mut whole) = (&*job.program, FrameBuffers::new(&job.program));
        let joint = |node: u32| program.target[node as usize].joint as usize;
        // Every joint but the first lies under a mirror.
        let mirrored = |joints: usize| {
            let skeleton = (0..joints).map(|joint| Joint::new("joint", (joint > 0).then_some(0))).collect();
            let mirror = Transform { scale: Vec3::new(-1.0, 1.0, 1.0), ..Transform::IDENTITY };
            let rest = RestPose::new(Skeleton::new(skeleton).unwrap(), vec![mirror; joints]).unwrap();
            (InheritedScale::of_all(rest.skeleton(), rest.locals()), rest.locals().to_vec(), rest)
        };
        let (source_scales, mut source, _) = mirrored(job.motion.rotations.len());
        let (target_scales, mut target, rest) =
            mirrored(1 + (1..program.target.len() as u32).map(joint).max().unwrap());
        let output = Output::new(rest, target.clone());
        let straight = PoseSchedule::straight(program, &job.placement, &source_scales, &output);
        straight_joints += program.rotated.len() - straight.rotated.len();
        for schedule in [PoseSchedule::through_frame(program, &job.placement), straight] {
            let (mut poses, mut frame) = (job.zeroed_poses(), FrameBuffers::new(program));
            for index in 0..job.frames.count {
                let FrameBuffers { source_locals, source_models, target_models, target_locals, .. } = &mut frame;
                for buffer in [source_locals, source_models, target_models, target_locals] {
                    buffer.fill(Rigid::new(Quat::NAN, Vec3::NAN));
                }
                whole.sample(program, &job.motion, job.frames.locate(index));
                for (node, local) in program.source.iter().zip(&whole.source_locals).skip(1) {
                    source[node.joint as usize].rotation = source_scales[node.joint as usize].flip(local.rotation);
                }
                schedule.loaded.iter().for_each(|&node| frame.source_locals[node] = whole.source_locals[node]);
                schedule.run(program, &job.placement, &mut frame);
                output.write_pose(program, &schedule.rotated, &frame.target_locals, &mut target);
                schedule.write_straight(&source, &mut target);
                for (track, &node) in poses.rotations.iter_mut().zip(&program.rotated) {
                    track[index] = target_scales[joint(node)].flip(target[joint(node)].rotation);
                }
                for (track, &node) in poses.positions.iter_mut().zip(&program.translated) {
                    track[index] = frame.target_locals[node as usize].point();
                }
            }
            let parity = Parity::with_reference(&job, &poses, LEG_LENGTH);
            assert!(parity.passes(), "seed {seed}: {parity}");
        }
    }
    assert!(straight_joints > 50, "{straight_joints}");
}

#[test]
fn the_models_of_any_nodes_match_the_reference() {
    for seed in 0..60 {
        let (job, mut random) = (random_job(seed), fastrand::Rng::with_seed(seed));
        let program = &*job.program;
        let nodes = [program.source.len(), program.target.len()].map(|count| random.choose_multiple(0..count, 3));
        let watched = nodes.each_ref().map(|nodes| Vec::from_iter(nodes.iter().copied().map(Watched::wholly)));
        let (tracks, mut frame) = (models(&job, [&watched[0], &watched[1]]), FrameBuffers::new(program));
        for index in 0..job.frames.count {
            frame.sample(program, &job.motion, job.frames.locate(index));
            frame.transfer(program, &job.placement);
            for (side, expected) in [&frame.source_models, &frame.target_models].into_iter().enumerate() {
                let size = expected.iter().map(|model| model.position.length()).fold(LEG_LENGTH, f32::max);
                for (&node, track) in nodes[side].iter().zip(&tracks[side]) {
                    let (expected, actual) = (expected[node], track.at(index));
                    assert_eq!(track.positions.len(), job.frames.count);
                    assert!(crate::math::degrees_between(expected.rotation, actual.rotation) < 0.01, "seed {seed}");
                    assert!(expected.position.distance(actual.position) < 1e-4 * size, "seed {seed}");
                }
            }
        }
    }
}
