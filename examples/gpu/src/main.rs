//! Draws the Mandelbrot set with one kernel, three ways: natively, as WebAssembly and on a GPU.
//!
//!     cargo run --manifest-path examples/gpu/Cargo.toml -- [PICTURE.png]

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sheerleg::structured::{wasm, wgsl};
use sheerleg::{Builder, FuncId, Function, GuardedMemory, Hosts, Module, Pinned, Program, Signature, Type};
use sheerleg_gpu_example::Gpu;

const WIDTH: u32 = 640;
const HEIGHT: u32 = 480;
const BYTES: usize = (4 * WIDTH * HEIGHT) as usize;
const MOST_STEPS: i32 = 255;
/// Numbers are fixed-point with this many bits of fraction, so that all three must agree exactly.
const FRACTION: i32 = 12;

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).map_or("mandelbrot.png".into(), PathBuf::from);
    let mut module = Module::new();
    let function = mandelbrot()?;
    let kernel = module.declare("mandelbrot", function.signature().clone());
    module.define(kernel, function)?;

    let pixels = run_natively(module.clone(), kernel)?;
    ensure!(run_as_wasm(&module)? == pixels, "WebAssembly drew another picture");
    let gpu = Gpu::open()?;
    ensure!(run_on_gpu(&gpu, &module, kernel)? == pixels, "{} drew another picture", gpu.name);

    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut encoder = png::Encoder::new(file, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("Native code, WebAssembly and {} drew the same picture: {}", gpu.name, path.display());
    Ok(())
}

/// The kernel: takes a pixel's column and row, and stores its colour. How long each loop runs depends on the pixel.
fn mandelbrot() -> Result<Function> {
    let b = &mut Builder::new(&Signature::new(&[Type::I32; 2], &[]));
    let (column, row, zero, black) = (b.param(0), b.param(1), b.constant(0), b.constant(0xff00_0000u32));
    let [real, imaginary] = [(column, 440), (row, 240)].map(|(pixel, origin)| {
        let centred = b.sub(pixel, origin);
        b.mul(centred, 21)
    });
    let (test, step) = (b.label_with(&[Type::I32; 3]), b.label());
    let (escaped, shade, paint) = (b.label_with(&[Type::I32]), b.label(), b.label_with(&[Type::I32]));
    b.jump(test.with(&[zero; 3]));

    let [x, y, steps] = b.bind(test).try_into()?;
    let [xx, yy, xy] = [(x, x), (y, y), (x, y)].map(|(left, right)| {
        let product = b.mul(left, right);
        b.shr_s(product, FRACTION)
    });
    let size = b.add(xx, yy);
    let is_far = b.gt_s(size, 4 << FRACTION);
    b.branch(is_far, escaped.with(&[zero]), step);

    b.bind(step);
    let (square_real, square_imaginary) = (b.sub(xx, yy), b.add(xy, xy));
    let next = [b.add(square_real, real), b.add(square_imaginary, imaginary), b.add(steps, 1)];
    let goes_on = b.lt_s(steps, MOST_STEPS);
    b.branch(goes_on, test.with(&next), paint.with(&[black]));

    // Brightness is a square root of the steps, found by counting up to it.
    let root = b.bind(escaped)[0];
    let (square, wanted, larger) = (b.mul(root, root), b.mul(steps, MOST_STEPS), b.add(root, 1));
    let is_small = b.lt_u(square, wanted);
    b.branch(is_small, escaped.with(&[larger]), shade);

    b.bind(shade);
    let colour = [(0, 1), (8, 2), (16, 3)].into_iter().fold(black, |colour, (shift, speed)| {
        let (level, full) = (b.mul(root, speed), b.constant(255));
        let is_dim = b.lt_u(level, full);
        let channel = b.select(is_dim, level, full);
        let placed = b.shl(channel, shift);
        b.or(colour, placed)
    });
    b.jump(paint.with(&[colour]));

    let colour = b.bind(paint)[0];
    let above = b.mul(row, WIDTH);
    let index = b.add(above, column);
    let address = b.mul(index, 4);
    b.memory_store(address, colour, 0);
    b.ret(&[]);
    Ok(b.finish()?)
}

fn pixels() -> impl Iterator<Item = (i32, i32)> {
    (0..HEIGHT as i32).flat_map(|row| (0..WIDTH as i32).map(move |column| (column, row)))
}

fn run_natively(mut module: Module, kernel: FuncId) -> Result<Vec<u8>> {
    // Native code finds its memory through a pinned register, which this function sets around the kernel.
    let signature = Signature::new(&[Type::I64, Type::I32, Type::I32], &[]);
    let mut b = Builder::new(&signature);
    let saved = b.get_pinned(Pinned::MemoryBase);
    b.set_pinned(Pinned::MemoryBase, b.param(0));
    b.call(kernel, module[kernel].signature(), &[b.param(1), b.param(2)]);
    b.set_pinned(Pinned::MemoryBase, saved);
    b.ret(&[]);
    let launcher = module.declare("launcher", signature);
    module.define(launcher, b.finish()?)?;

    let (program, memory) = (Program::new(&module, &Hosts::new())?, GuardedMemory::reserve()?);
    memory.grow_to(BYTES)?;
    // SAFETY: the launcher restores the pinned register, and the kernel touches nothing but the guarded memory.
    let launch = unsafe { program.dynamic_unchecked(launcher) }?;
    for (column, row) in pixels() {
        launch.call(&[(memory.base().expose_provenance() as u64).into(), column.into(), row.into()])?;
    }
    // SAFETY: that many bytes were made accessible, and nothing is running.
    Ok(unsafe { std::slice::from_raw_parts(memory.base(), BYTES) }.to_vec())
}

fn run_as_wasm(module: &Module) -> Result<Vec<u8>> {
    let options = wasm::Options { memory_pages: BYTES.div_ceil(1 << 16) as u16, ..Default::default() };
    let (compiled, mut store) =
        (sheerleg_wasm::Module::new(&wasm::write(module, &options)?)?, sheerleg_wasm::Store::new(()));
    let instance = sheerleg_wasm::Instance::new(&mut store, &compiled, &[])?;
    let kernel = instance.func(&store, "mandelbrot")?.typed::<(i32, i32), ()>(&store)?;
    pixels().try_for_each(|pixel| kernel.call(&mut store, pixel))?;
    Ok(instance.memory(&store, "memory")?.data(&store)?[..BYTES].to_vec())
}

fn run_on_gpu(gpu: &Gpu, module: &Module, kernel: FuncId) -> Result<Vec<u8>> {
    let shader = wgsl::write(module, kernel, &wgsl::Options { workgroup_size: [8, 8, 1], ..Default::default() })?;
    let (pixels, trap) = gpu.run(&shader, &[&vec![0; BYTES]], [WIDTH / 8, HEIGHT / 8, 1])?;
    trap.map_or(Ok(pixels), |trap| Err(trap.into()))
}
