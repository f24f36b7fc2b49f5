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
