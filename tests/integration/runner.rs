//! The runner as a library.

use std::ops::ControlFlow;
use std::sync::Arc;

use rigshift::runner::{self, Event, Options};
use rigshift::{Backend, Engine, Settings};

use crate::support::Sandbox;

fn options(sandbox: &Sandbox, input: &str, out: &str) -> Options {
    let mut hero = Settings::default();
    hero.target = Some(sandbox.path("hero.glb"));
    Options::new([sandbox.path(input)], [hero], sandbox.path(out))
}

fn engine() -> Arc<Engine> {
    Arc::new(Engine::new(Backend::Cpu).unwrap())
}

#[test]
fn events_come_in_order_and_survive_json() {
    let sandbox = Sandbox::with_clips(2);
    let mut events = Vec::new();
    let summary = runner::run_blocking(engine(), options(&sandbox, "clips", "out"), |event| {
        assert_eq!(*event, serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap());
        events.push(event.clone());
        ControlFlow::Continue(())
    })
    .unwrap();
    events.retain(|event| !matches!(event, Event::Progress(_)));
    let [Event::Start(start), Event::Clip(_), Event::Clip(_), Event::Summary(last)] = &events[..] else {
        panic!("{events:?}");
    };
    assert_eq!((start.files, summary.done, summary.frames, last), (2, 2, 24, &summary));
}

#[test]
fn a_callback_cancels() {
    let sandbox = Sandbox::with_clips(2);
    for out in ["out", "all.glb"] {
        let summary = runner::run_blocking(engine(), options(&sandbox, "clips", out), |_| ControlFlow::Break(()));
        assert!(summary.is_ok_and(|summary| summary.cancelled && summary.done == 0));
        assert!(sandbox.names(out).is_empty());
    }
}

#[tokio::test]
async fn a_small_run_does_not_wait_for_a_large_one() {
    let (sandbox, engine) = (Sandbox::with_clips(1500), engine());
    let (started, is_over) = (tokio::sync::Notify::new(), std::sync::atomic::AtomicBool::new(false));
    let large = runner::run(engine.clone(), options(&sandbox, "clips", "large"), |event| {
        if matches!(event, Event::Start(_)) {
            started.notify_one();
        }
        match is_over.load(std::sync::atomic::Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    let small = async {
        started.notified().await;
        let summary = runner::run(engine, options(&sandbox, "clips/walk0.bvh", "small"), |_| ControlFlow::Continue(()));
        let summary = summary.await;
        is_over.store(true, std::sync::atomic::Ordering::Relaxed);
        summary
    };
    let (large, small) = tokio::join!(large, small);
    assert_eq!(small.unwrap().done, 1);
    assert!(large.unwrap().done < 1500);
}

#[test]
fn a_report_is_one_run_s_at_a_time() {
    let sandbox = Sandbox::with_clips(1);
    let reporting = |out| {
        let mut options = options(&sandbox, "clips", out);
        options.report = Some(sandbox.path("report"));
        options
    };
    let second = || {
        let run = || runner::run_blocking(engine(), reporting("second"), |_| ControlFlow::Continue(()));
        std::thread::scope(|scope| scope.spawn(run).join().unwrap())
    };
    let mut meanwhile = None;
    let first = runner::run_blocking(engine(), reporting("first"), |event| {
        if matches!(event, Event::Clip(_)) {
            meanwhile = Some(second());
        }
        ControlFlow::Continue(())
    });
    assert!(meanwhile.unwrap().unwrap_err().cause().contains("another run is writing this report"));
    assert!(first.unwrap().report.is_some() && second().unwrap().report.is_some());
}
