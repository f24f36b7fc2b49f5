//! Finds a device without the panics that Burn answers a missing one with.

use burn::tensor::Device;

use crate::Error;

#[derive(Debug, Clone)]
pub struct Found {
    pub device: Device,
    /// For people to read.
    pub name: String,
    /// A GPU emulated on the CPU: right results, far slower than the CPU itself.
    pub is_software: bool,
}

pub fn cpu() -> Found {
    Found { device: Device::flex(), name: "CPU".into(), is_software: false }
}

/// The fastest real device.
pub async fn best() -> Found {
    match cuda() {
        Ok(found) => found,
        Err(_) => wgpu().await.ok().filter(|found| !found.is_software).unwrap_or_else(cpu),
    }
}

/// Vulkan, Metal or DirectX 12 natively; WebGPU in a browser.
#[cfg(feature = "wgpu")]
pub async fn wgpu() -> Result<Found, Error> {
    let (device, setup) = Device::wgpu_options().init_with_setup_async().await.map_err(|error| {
        Error::Device(format!("no GPU answers through Vulkan, Metal, DirectX or WebGPU ({error}); use the CPU"))
    })?;
    let adapter = setup.adapter.get_info();
    let is_software = adapter.device_type == burn::tensor::wgpu::wgpu::DeviceType::Cpu;
    let name = format!("{} ({}{})", adapter.name, adapter.backend, if is_software { ", software" } else { "" });
    Ok(Found { device, name, is_software })
}

#[cfg(not(feature = "wgpu"))]
pub async fn wgpu() -> Result<Found, Error> {
    Err(Error::Device("this build has no wgpu support; install it again with `--features wgpu`".into()))
}

#[cfg(feature = "cuda")]
pub fn cuda() -> Result<Found, Error> {
    let missing = |what: &str| Error::Device(format!("CUDA is not available: {what}; use another device"));
    // SAFETY: this only tries to load NVIDIA's libraries, which Burn would load next.
    let (has_driver, has_compiler) =
        unsafe { (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present()) };
    if !has_driver {
        return Err(missing("no NVIDIA driver is installed"));
    }
    if !has_compiler {
        return Err(missing("the CUDA toolkit's NVRTC library was not found"));
    }
    let name = cudarc::driver::CudaContext::new(0).and_then(|context| context.name());
    let name = name.map_err(|error| missing(&format!("the driver finds no GPU ({error})")))?;
    Ok(Found { device: Device::cuda(0), name: format!("{name} (CUDA)"), is_software: false })
}

#[cfg(not(feature = "cuda"))]
pub fn cuda() -> Result<Found, Error> {
    Err(Error::Device("this build has no CUDA support; install it again with `--features cuda`".into()))
}
