//! Picks a back end and runs jobs on it.

#[cfg(feature = "gpu")]
mod balance;
#[cfg(feature = "gpu")]
mod devices;
#[cfg(all(test, feature = "gpu"))]
mod tests;

#[cfg(feature = "gpu")]
use devices::Devices;
#[cfg(feature = "gpu")]
pub(crate) use devices::Offered;
use rayon::prelude::*;

use crate::error::{Error, Result};
#[cfg(feature = "gpu")]
use crate::gpu::Gpu;
use crate::program::{Job, Poses, Solve};

/// What does the per-frame work. All give the same answer: within 0.01° and 0.1 mm on the direct route, and ten
/// times that on the whole-body route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, which shares solving and judging with a hardware GPU by the speeds that it measures.
    #[default]
    Auto,
    /// WGSL compute shaders. A software adapter will do; no adapter is an error.
    Gpu,
    /// SIMD across frames, on all cores.
    Cpu,
    /// Plain arithmetic, one frame at a time, which the others are checked against.
    Reference,
}

/// How much a batch asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Work {
    pub(crate) frames: u64,
    /// The solver's steps, times its degrees of freedom and frames.
    pub(crate) dof_steps: u64,
    /// Frames judged, times the vertices that are skinned and tested in each.
    pub(crate) vertex_frames: u64,
}

impl Work {
    pub(crate) fn of_jobs(jobs: &[Job]) -> Self {
        let dof_steps = |solve: &Solve| {
            let steps: u64 = solve.passes.iter().map(|pass| u64::from(pass.steps)).sum();
            steps * solve.solver.dofs.len() as u64 * solve.seed.frames.count as u64
        };
        Self {
            frames: jobs.iter().map(|job| job.frames.count as u64).sum(),
            dof_steps: jobs.iter().filter_map(|job| job.solve.as_deref()).map(dof_steps).sum(),
            vertex_frames: 0,
        }
    }
}

#[cfg(feature = "gpu")]
impl Work {
    /// Whether a GPU may repay it. Transfer and IK cannot: the CPU computes a pose in about the time of copying one.
    fn is_heavy(self) -> bool {
        self.dof_steps > 0 || self.vertex_frames > 0
    }

    /// All of it in judged vertices, by rough ratios of time. They matter only when the mix changes between batches.
    fn size(self) -> u64 {
        50 * self.frames + 6 * self.dof_steps + self.vertex_frames
    }
}

/// Runs retargets on one back end. Share one between threads: they then share one device.
#[derive(Debug)]
pub struct Engine {
    backend: Backend,
    #[cfg(feature = "gpu")]
    devices: Devices,
}

/// The results of a batch, in the order of its jobs.
#[derive(Debug)]
pub(crate) struct Computed {
    pub(crate) poses: Vec<Poses>,
    /// What the user should be told, such as that the batch was redone on the CPU.
    pub(crate) notice: Option<String>,
    /// The GPU that did it, if one did.
    pub(crate) adapter: Option<String>,
}

impl Engine {
    /// Fails only for [`Backend::Gpu`], when there is no adapter or the `gpu` feature is off.
    pub fn new(backend: Backend) -> Result<Self> {
        Self::with_adapter(backend, None)
    }

    /// [`Backend::Gpu`] on the first adapter whose name, as [`description`](Self::description) would show it, has
    /// `name` in it, in any case. If none has, the error lists those there are, each with a number such as `gpu1` that
    /// also names it. `all` shares the work between every card. Fails if the `gpu` feature is off.
    pub fn on_adapter(name: &str) -> Result<Self> {
        Self::with_adapter(Backend::Gpu, Some(name))
    }

    /// An adapter that is named is opened at once, even for `auto`, and may be a software one.
    pub(crate) fn with_adapter(backend: Backend, adapter: Option<&str>) -> Result<Self> {
        match (backend, adapter) {
            (Backend::Cpu | Backend::Reference, Some(_)) => {
                Err(Error::settings("only the `gpu` and `auto` back ends take an `adapter`").with_flag("adapter"))
            }
            #[cfg(feature = "gpu")]
            (_, Some(name)) => Ok(Self::on_gpus(backend, Gpu::open_named(name)?)),
            #[cfg(feature = "gpu")]
            (Backend::Gpu, None) => Ok(Self::on_gpus(backend, vec![Gpu::open()?])),
            #[cfg(not(feature = "gpu"))]
            (Backend::Gpu, _) | (_, Some(_)) => {
                Err(Error::new(crate::ErrorKind::Device, "this build lacks the `gpu` feature"))
            }
            _ => Ok(Self {
                backend,
                #[cfg(feature = "gpu")]
                devices: Devices::default(),
            }),
        }
    }

    /// The back end that was asked for.
    pub(crate) fn backend(&self) -> Backend {
        self.backend
    }

    /// The back end in words, with the adapter's name and whether it is a software one.
    pub fn description(&self) -> String {
        #[cfg(feature = "gpu")]
        if let names @ [_, ..] = &Vec::from_iter(self.devices.in_use().map(Gpu::description))[..] {
            let role = if self.backend == Backend::Gpu { "gpu" } else { "cpu, and gpu for solving and judging" };
            return format!("{role} ({})", names.join("; "));
        }
        if self.backend == Backend::Reference { "reference" } else { "cpu" }.to_owned()
    }

    /// Whether jobs should be gathered into large batches. If not, each is best computed alone on the thread that
    /// read it, while its keys are still in cache.
    pub(crate) fn wants_batches(&self) -> bool {
        #[cfg(feature = "gpu")]
        return self.gpu().is_some();
        #[cfg(not(feature = "gpu"))]
        false
    }

    /// Blocks until the jobs are done. A lone job on a CPU back end runs on the calling thread, unless it is long.
    pub(crate) fn compute(&self, jobs: &[Job]) -> Result<Computed> {
        #[cfg(feature = "gpu")]
        let notice = match self.offer(Work::of_jobs(jobs), |gpu| Ok(Computed::by(gpu, gpu.run(jobs)?.poses)))? {
            Offered::Done(computed) => return Ok(computed),
            Offered::Declined { notice } => notice,
        };
        #[cfg(not(feature = "gpu"))]
        let notice = None;
        Ok(self.compute_on_cpu(jobs, notice))
    }

    /// As [`compute`](Self::compute), for a job that may be the last to need its keys, whose memory is then used again.
    #[cfg(feature = "runner")]
    pub(crate) fn compute_last(&self, job: Job) -> Result<Computed> {
        match matches!(self.backend, Backend::Cpu | Backend::Auto) && job.solve.is_none() {
            true => Ok(Computed { poses: vec![crate::cpu::run_in_place(job)], notice: None, adapter: None }),
            false => self.compute(&[job]),
        }
    }

    /// For jobs that a GPU has declined.
    pub(crate) fn compute_on_cpu(&self, jobs: &[Job], notice: Option<String>) -> Computed {
        let run = if self.backend == Backend::Reference { crate::kernels::run } else { crate::cpu::run };
        let poses = self.on_cpu(Work::of_jobs(jobs), || match jobs {
            [job] => vec![run(job)],
            _ => jobs.par_iter().map(run).collect(),
        });
        Computed { poses, notice, adapter: None }
    }

    /// Does solving or judging on the CPU, and lets `auto` learn how long it takes there.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub(crate) fn on_cpu<T>(&self, work: Work, compute: impl FnOnce() -> T) -> T {
        #[cfg(feature = "gpu")]
        if self.backend == Backend::Auto && work.is_heavy() {
            let (started, result) = (std::time::Instant::now(), compute());
            self.devices.add_cpu_time(work, started.elapsed());
            return result;
        }
        compute()
    }
}

#[cfg(feature = "gpu")]
impl Computed {
    pub(crate) fn by(gpu: &Gpu, poses: Vec<Poses>) -> Self {
        Self { poses, notice: None, adapter: Some(gpu.description()) }
    }
}

#[cfg(feature = "gpu")]
impl Engine {
    /// [`Backend::Gpu`] on a host's own device, with WebGPU's default limits or better.
    ///
    /// The engine submits to the queue from a thread of its own, and waits there and on its callers' threads, so
    /// callbacks that the host is waiting for may run on those. Its errors come back as values, and the device's
    /// handlers stay the host's.
    pub fn on_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Ok(Self::on_gpus(Backend::Gpu, vec![Gpu::on_device(device, queue)?]))
    }

    fn on_gpus(backend: Backend, gpus: Vec<Gpu>) -> Self {
        Self { backend, devices: Devices::new(gpus) }
    }

    /// The GPUs that are open and in use.
    pub(crate) fn gpus(&self) -> impl Iterator<Item = &Gpu> {
        self.devices.in_use()
    }

    /// The first of those.
    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        self.gpus().next()
    }

    /// Runs `on_gpu` if this back end gives this work to a GPU.
    ///
    /// `gpu` always does, and its failure is the caller's. `auto` does where that should be done sooner; after a failure
    /// it declines with a notice, and leaves that GPU alone from then on.
    pub(crate) fn offer<T>(&self, work: Work, on_gpu: impl FnOnce(&Gpu) -> Result<T>) -> Result<Offered<T>> {
        match self.backend {
            Backend::Gpu => self.devices.run(work, on_gpu).map(Offered::Done),
            Backend::Auto => self.devices.share(work, on_gpu),
            Backend::Cpu | Backend::Reference => Ok(Offered::Declined { notice: None }),
        }
    }
}
