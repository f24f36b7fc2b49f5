use hypergrasp_model::device::{self, Found};
use pollster::block_on;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum DeviceChoice {
    /// CUDA, another GPU or the CPU: the first that is there. Never a software GPU
    Auto,
    Cpu,
    /// Vulkan, Metal or DirectX 12
    Wgpu,
    /// Needs a build with the `cuda` feature
    Cuda,
}

impl DeviceChoice {
    pub fn open(self) -> anyhow::Result<Found> {
        // Without this, Mesa prints a Wayland error on every machine that has no desktop.
        if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
            // SAFETY: each command opens its device before it starts any thread.
            unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
        }
        let mut found = match self {
            Self::Auto => block_on(device::best()),
            Self::Cpu => device::cpu(),
            Self::Wgpu => block_on(device::wgpu())?,
            Self::Cuda => device::cuda()?,
        };
        if hypergrasp_model::ops::is_cpu(&found.device) {
            found.name += &format!(" (threads: {})", rayon::current_num_threads());
        }
        Ok(found)
    }
}
