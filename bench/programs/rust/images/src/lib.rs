//! Rust: resample a picture, then encode and decode it as JPEG and as PNG.

use std::io::Cursor;

use image::imageops::{FilterType, resize};
use image::{ImageFormat, Rgb, RgbImage};

#[unsafe(no_mangle)]
pub extern "C" fn _start() {
    let mut state = 1u64;
    let small = RgbImage::from_fn(800, 600, |x, y| {
        state = state * 48271 % 2147483647;
        let ring = (x.abs_diff(300).pow(2) + y.abs_diff(200).pow(2)) / 300 % 200;
        Rgb([ring + state as u32 % 24, x / 4 + y / 50 % 2 * 40, (x / 40 + y / 30) % 5 * 50].map(|level| level as u8))
    });
    let large = resize(&small, 1920, 1440, FilterType::CatmullRom);
    for format in [ImageFormat::Jpeg, ImageFormat::Png] {
        let mut file = Vec::new();
        large.write_to(&mut Cursor::new(&mut file), format).unwrap();
        let mut hash = 0u32;
        for _ in 0..4 {
            let back = image::load_from_memory_with_format(&file, format).unwrap();
            hash = back.as_bytes().iter().step_by(7).fold(hash, |hash, &byte| hash.rotate_left(5) ^ u32::from(byte));
        }
        support::print(format!("{format:?}: {} bytes, {hash:08x}", file.len()));
    }
}
