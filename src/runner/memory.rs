//! Admits large work by the memory that it will take once decoded, which a file's size says little about.
//!
//! A failed allocation ends the process, so work that cannot fit has to be refused before it starts.

use std::fs;
use std::path::Path;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};

use super::schedule::WORKERS;
use crate::engine::{Prepared, Target};
use crate::error::{Error, ErrorKind, Result, locked};
use crate::formats::{Asset, Format};
use crate::limits::Limits;
use crate::model::{Clip, JointTracks};
use crate::plan::Config;
use crate::settings::{Mirror, RootMotion};

/// Work up to this size starts without a reservation; the number of workers bounds its sum.
const SMALL_BYTES: u64 = 32 << 20;
/// The process's budget for larger work, per worker. Work that exceeds the whole budget runs alone.
const BUDGET_BYTES_PER_WORKER: u64 = 128 << 20;
/// What a file may unpack to beyond the usual for its size, before it has to ask again.
const SPARE_UNPACKED_BYTES: u64 = 64 << 20;

static LEDGER: LazyLock<Ledger> = LazyLock::new(|| Ledger::new(BUDGET_BYTES_PER_WORKER * *WORKERS as u64, has_room));

/// The memory that is reserved, by all the runs in a process.
struct Ledger {
    budget_bytes: u64,
    has_room: fn(u64) -> bool,
    reserved_bytes: Mutex<u64>,
    released: Condvar,
}

impl Ledger {
    fn new(budget_bytes: u64, has_room: fn(u64) -> bool) -> Self {
        Self { budget_bytes, has_room, reserved_bytes: Mutex::new(0), released: Condvar::new() }
    }
}

/// One worker's share of the memory.
pub(super) struct Reservation<'a> {
    ledger: &'a Ledger,
    bytes: u64,
    /// What may start without one.
    small_bytes: u64,
}

impl Reservation<'_> {
    /// For one of so many workers. More than the usual number share the same room for small work.
    pub(super) fn new(workers: usize) -> Self {
        Self { ledger: &LEDGER, bytes: 0, small_bytes: SMALL_BYTES * *WORKERS as u64 / workers as u64 }
    }

    /// Waits until a worker that has `held_bytes` in use may take `more_bytes`. Fails if it could not even alone.
    pub(super) fn admit(&mut self, held_bytes: u64, more_bytes: u64) -> Result<()> {
        // Two workers that waited while holding reservations could deadlock.
        self.release();
        let (ledger, bytes) = (self.ledger, held_bytes.saturating_add(more_bytes));
        if bytes <= self.small_bytes {
            return Ok(());
        }
        let mut reserved = locked(&ledger.reserved_bytes);
        loop {
            let is_within_budget = *reserved == 0 || reserved.saturating_add(bytes) <= ledger.budget_bytes;
            // The other workers may not have allocated what they reserved yet.
            if is_within_budget && (ledger.has_room)(reserved.saturating_add(more_bytes)) {
                (*reserved, self.bytes) = (*reserved + bytes, bytes);
                return Ok(());
            }
            if *reserved == 0 {
                let cause = format!(
                    "this needs about {} MB more memory, which is more than this process may have; split the clip, or \
                     allow more memory",
                    more_bytes.div_ceil(1_000_000)
                );
                return Err(Error::new(ErrorKind::Limit, cause));
            }
            reserved = ledger.released.wait(reserved).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub(super) fn is_large(&self) -> bool {
        self.bytes > 0
    }

    pub(super) fn release(&mut self) {
        if self.bytes > 0 {
            *locked(&self.ledger.reserved_bytes) -= std::mem::take(&mut self.bytes);
            self.ledger.released.notify_all();
        }
    }

    /// Decodes a file, and gives the memory that it is reckoned to take.
    ///
    /// Only a reader can tell what a file unpacks to, so it is given a small limit first, and larger ones as they are
    /// admitted. Readers check their limits before they allocate.
    pub(super) fn decode(
        &mut self,
        bytes: &[u8],
        path: &Path,
        target: &Target,
        limits: &Limits,
    ) -> Result<(Asset, u64)> {
        let is_fbx = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fbx"));
        let mut expected_bytes = bytes.len() as u64 * if is_fbx { 8 } else { 2 };
        let mut allowed_bytes = expected_bytes + SPARE_UNPACKED_BYTES;
        loop {
            self.admit(bytes.len() as u64, expected_bytes)?;
            let allowed = Limits { unpacked_bytes: allowed_bytes.min(limits.unpacked_bytes), ..limits.clone() };
            match target.decode_source(bytes, path, &allowed) {
                Err(error) if allowed != *limits && Limits::is_about_unpacked_bytes(&error) => {
                    allowed_bytes = allowed_bytes.saturating_mul(2).min(limits.unpacked_bytes);
                    // What is unpacked, and the keys that are made of it.
                    expected_bytes = allowed_bytes.saturating_mul(2);
                }
                asset => return asset.map(|asset| (asset, expected_bytes / 2)),
            }
        }
    }

    /// As [`decode`](Self::decode), for a file that [is streamed](Asset::is_streamed).
    pub(super) fn stream(&mut self, path: &Path, file_bytes: u64, limits: &Limits) -> Result<(Asset, u64)> {
        self.admit(0, 2 * file_bytes)?;
        Ok((Asset::stream(path, limits)?, file_bytes))
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

/// Roughly what it takes to make a clip's jobs: a key for each frame of each joint, and what is found for each frame.
pub(super) fn bytes_to_prepare(clip: &Clip, config: &Config) -> u64 {
    let Config { options, limits, .. } = config;
    let frames = (clip.frame_count() as f64).max(clip.duration_seconds() * options.fps.unwrap_or(0.0));
    let is_mirrored = options.mirror.is_some_and(|mirror| mirror != Mirror::Off);
    let keys =
        |tracks: &JointTracks| u64::from(tracks.rotation.is_some()) * 16 + u64::from(tracks.translation.is_some()) * 12;
    // Goals and contacts are found from the trajectories of both rigs' joints.
    let has_trajectories = config.retargeter.is_some()
        || options.root_motion.is_some_and(|root_motion| root_motion != RootMotion::Keep)
        || config.output.with_contacts;
    let frame_bytes = clip.tracks().iter().map(keys).sum::<u64>() + if has_trajectories { 3072 } else { 768 };
    (frames as u64).min(limits.frames).saturating_mul(frame_bytes << u8::from(is_mirrored))
}

/// Roughly what it takes to compute a job, judge it and encode it for a character of so many joints. The factors are
/// measured peaks, rounded up.
pub(super) fn bytes_to_finish(prepared: &Prepared, format: Format, joints: usize, is_judged: bool) -> u64 {
    let (result, frames) = (prepared.job.result_bytes() as u64, prepared.job.frames.count as u64);
    let encoding = match format {
        Format::Glb => result,
        Format::Vrma => 3 * result,
        Format::Fbx => 5 * result,
        Format::Bvh | Format::Csv => 32 * frames * joints as u64,
        Format::Npz | Format::Amass => 128 * frames * joints as u64,
        Format::Usda => 208 * frames * joints as u64,
    };
    // Three copies of the curves, and the matrices of the joints at which the hierarchy forks.
    let reducing = prepared.config.output.max_error_millimetres.map_or(0, |_| 5 * result + 2048 * frames);
    result + encoding + reducing + if is_judged { result + 1024 * frames } else { 0 }
}

/// Whether the process can take this much more, and still do its small work.
fn has_room(bytes: u64) -> bool {
    let bytes = bytes.saturating_add(2 * SMALL_BYTES);
    // Pages that are never touched cost nothing, but a limit on address space or on commit refuses them all the same.
    let mut reserved = Vec::<u8>::new();
    let is_granted = usize::try_from(bytes).is_ok_and(|bytes| reserved.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(&reserved);
    is_granted && room_in_cgroup().is_none_or(|room| bytes <= room)
}

/// A container's limit refuses nothing: it kills the process that touches too much.
fn room_in_cgroup() -> Option<u64> {
    static LIMIT_BYTES: LazyLock<Option<u64>> =
        LazyLock::new(|| cgroup_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup")));
    let (limit, status) = ((*LIMIT_BYTES)?, fs::read_to_string("/proc/self/status").ok()?);
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"))?;
    Some(limit.saturating_sub(kilobytes.trim().parse::<u64>().ok()? * 1024))
}

/// The least limit on memory of the groups in `membership`, which is as in `/proc/self/cgroup`, and of those above.
fn cgroup_limit(membership: &str, mount: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (root, file, group) = match line.split_once(':')?.1.split_once(':')? {
            ("", group) => (mount.to_owned(), "memory.max", group),
            ("memory", group) => (mount.join("memory"), "memory.limit_in_bytes", group),
            _ => return None,
        };
        let stated = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(stated).min()
    };
    membership.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    const MB: u64 = 1 << 20;

    #[test]
    fn large_work_takes_turns_and_what_cannot_fit_is_refused() {
        let ledger = Ledger::new(250 * MB, |bytes| bytes <= 400 * MB);
        let (in_use, refused) = (AtomicU64::new(0), AtomicU64::new(0));
        std::thread::scope(|scope| {
            for bytes in [100, 100, 100, 200, 300, 500].map(|megabytes| megabytes * MB) {
                let (ledger, in_use, refused) = (&ledger, &in_use, &refused);
                scope.spawn(move || {
                    for _ in 0..50 {
                        let mut reservation = Reservation { ledger, bytes: 0, small_bytes: SMALL_BYTES };
                        reservation.admit(0, 50 * MB).unwrap();
                        if reservation.admit(0, bytes).is_err() {
                            refused.fetch_add(bytes, SeqCst);
                            continue;
                        }
                        let others = in_use.fetch_add(bytes, SeqCst);
                        assert!(others == 0 || others + bytes <= 250 * MB);
                        std::thread::yield_now();
                        in_use.fetch_sub(bytes, SeqCst);
                    }
                });
            }
        });
        assert_eq!((refused.into_inner(), *ledger.reserved_bytes.lock().unwrap()), (50 * 500 * MB, 0));
    }

    #[test]
    fn the_least_limit_above_a_group_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in
            [("a/memory.max", "700\n"), ("a/b/memory.max", "max\n"), ("memory/memory.limit_in_bytes", "900\n")]
        {
            fs::create_dir_all(mount.path().join(file).parent().unwrap()).unwrap();
            fs::write(mount.path().join(file), limit).unwrap();
        }
        let limits =
            ["0::/a/b\n", "5:cpu:/a\n4:memory:/docker/x\n", "0::/c\n"].map(|own| cgroup_limit(own, mount.path()));
        assert_eq!(limits, [Some(700), Some(900), None]);
    }
}
