use super::fold::{Form, forms};
use super::*;
use crate::parity::Parity;
use crate::stages::fixtures::{LEG_LENGTH, random_job, test_jobs};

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
fn the_random_jobs_take_every_path() {
    let jobs: Vec<Job> = (0..60).map(random_job).collect();
    let forms: Vec<Form> = jobs.iter().flat_map(forms).collect();
    let origins: Vec<Origin<'_>> = jobs.iter().flat_map(|job| Steps::new(job).origins).collect();
    let counts = [
        forms.iter().filter(|form| matches!(form, Form::Folded(..))).count(),
        forms.iter().filter(|form| matches!(form, Form::General)).count(),
        origins.iter().filter(|origin| matches!(origin, Origin::Constant(_))).count(),
        origins.iter().filter(|origin| matches!(origin, Origin::Keys(..))).count(),
    ];
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}
