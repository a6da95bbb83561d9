//! Runs a shader from [`sheerleg::structured::wgsl`] through wgpu.

use anyhow::{Context, Result};
use sheerleg::Trap;
use sheerleg::structured::wgsl;
use wgpu::BufferUsages;
use wgpu::util::{BufferInitDescriptor, DeviceExt};

/// An open device.
pub struct Gpu {
    /// What its driver calls it.
    pub name: String,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    /// Opens the system's preferred device, which may be one in software.
    pub fn open() -> Result<Gpu> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .context("there is no GPU; Debian's mesa-vulkan-drivers has one in software")?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        Ok(Gpu { name: adapter.get_info().name, device, queue })
    }

    /// Runs a shader's workgroups on the contents of its storage buffers. Gives the buffers afterward, end to end,
    /// and the trap if there was one.
    pub fn run(&self, shader: &str, buffers: &[&[u8]], [x, y, z]: [u32; 3]) -> Result<(Vec<u8>, Option<Trap>)> {
        let Gpu { device, queue, .. } = self;
        let source = wgpu::ShaderSource::Wgsl(shader.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(wgsl::ENTRY_POINT),
            compilation_options: Default::default(),
            cache: None,
        });

        // The trap buffer is bound after the others.
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let upload = |contents| device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage });
        let buffers: Vec<_> = buffers.iter().copied().chain([&[0; 4][..]]).map(upload).collect();
        let entries: Vec<_> = (buffers.iter().zip(0..))
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let layout = &pipeline.get_bind_group_layout(0);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(x, y, z);
        drop(pass);

        let (size, usage) =
            (buffers.iter().map(wgpu::Buffer::size).sum(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let download =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        let mut offset = 0;
        for buffer in &buffers {
            encoder.copy_buffer_to_buffer(buffer, 0, &download, offset, buffer.size());
            offset += buffer.size();
        }
        queue.submit([encoder.finish()]);
        // If this fails, so does `get_mapped_range`.
        download.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        let view = download.get_mapped_range(..)?;
        let (memory, trap) = view.split_last_chunk().expect("the trap buffer is last");
        Ok((memory.to_vec(), wgsl::trap(u32::from_le_bytes(*trap))))
    }
}
