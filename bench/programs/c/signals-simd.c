/* Float vectors and columns, written with intrinsics: audio filters, tiled matrices, a fractal and a query. */
#include "text.h"
#include <wasm_simd128.h>
#define KERNEL __attribute__((noinline)) static double
#define LOAD wasm_v128_load
#define STORE wasm_v128_store
#define ADD wasm_f32x4_add
#define SUB wasm_f32x4_sub
#define MUL wasm_f32x4_mul
#define ALL wasm_f32x4_splat
enum { SIZE = 1 << 14, N = 128 };
static float wave[SIZE + 64], result[SIZE];
static int16_t samples[SIZE];

/* A filter of 32 taps, then clipping and rounding to 16 bits. */
KERNEL convolve(void) {
  for (int again = 0; again < 1500; again++)
    for (int at = 0; at < SIZE; at += 8) {
      v128_t low = ALL(0), high = ALL(0);
      for (int tap = 0; tap < 32; tap++) {
        v128_t weight = wasm_v128_load32_splat(wave + again + tap);
        low = ADD(low, MUL(weight, LOAD(wave + at + tap))), high = ADD(high, MUL(weight, LOAD(wave + at + tap + 4)));
      }
      low = wasm_f32x4_nearest(MUL(wasm_f32x4_min(wasm_f32x4_max(low, ALL(-3)), ALL(3)), ALL(12000)));
      high = wasm_f32x4_nearest(MUL(wasm_f32x4_pmin(wasm_f32x4_pmax(high, ALL(-3)), ALL(3)), ALL(12000)));
      STORE(samples + at, wasm_i16x8_narrow_i32x4(wasm_i32x4_trunc_sat_f32x4(low), wasm_i32x4_trunc_sat_f32x4(high)));
    }
  return checksum(samples, sizeof samples);
}

/* Four channels, each through a soft limiter and a lowpass, and then transposed. */
KERNEL channels(void) {
  v128_t state = ALL(0), row[4];
  for (int again = 0; again < 10000; again++)
    for (int at = 0; at < SIZE; at += 16) {
      for (int i = 0; i < 4; i++) {
        v128_t x = MUL(wasm_f32x4_convert_i32x4(wasm_i32x4_load16x4(samples + at + 4 * i)), ALL(1.0f / 8192));
        row[i] = state = ADD(MUL(state, ALL(0.75f)), wasm_f32x4_div(x, ADD(wasm_f32x4_abs(x), ALL(1))));
      }
      v128_t a = wasm_i32x4_shuffle(row[0], row[1], 0, 4, 1, 5), b = wasm_i32x4_shuffle(row[0], row[1], 2, 6, 3, 7);
      v128_t c = wasm_i32x4_shuffle(row[2], row[3], 0, 4, 1, 5), d = wasm_i32x4_shuffle(row[2], row[3], 2, 6, 3, 7);
      STORE(result + at, wasm_i64x2_shuffle(a, c, 0, 2)), STORE(result + at + 4, wasm_i64x2_shuffle(a, c, 1, 3));
      STORE(result + at + 8, wasm_i64x2_shuffle(b, d, 0, 2)), STORE(result + at + 12, wasm_i64x2_shuffle(b, d, 1, 3));
    }
  return checksum(result, sizeof result);
}

KERNEL multiply_tiles(void) {
  for (int again = 0; again < 800; again++)
    for (int i = 0; i < N; i += 4)
      for (int j = 0; j < N; j += 8) {
        v128_t sum[4][2] = {0};
        for (int k = 0; k < N; k++) {
          v128_t left = LOAD(wave + k * N + j + again % 8 * 4), right = LOAD(wave + k * N + j + 4);
          for (int r = 0; r < 4; r++) {
            v128_t factor = wasm_v128_load32_splat(wave + (i + r) * N + k);
            sum[r][0] = ADD(sum[r][0], MUL(factor, left)), sum[r][1] = ADD(sum[r][1], MUL(factor, right));
          }
        }
        for (int r = 0; r < 8; r++) STORE(result + (i + r / 2) * N + j + r % 2 * 4, sum[r / 2][r % 2]);
      }
  return checksum(result, sizeof result);
}

KERNEL mandelbrot(void) {
  v128_t steps = wasm_i32x4_splat(0);
  for (int row = 0; row < 1000; row++)
    for (int column = 0; column < 1000; column += 4) {
      v128_t p = SUB(MUL(ADD(ALL(column), wasm_f32x4_make(0, 1, 2, 3)), ALL(0.003f)), ALL(2));
      v128_t q = ALL(row * 0.003f - 1.5f), x = p, y = q;
      for (int step = 0; step < 600; step++) {
        v128_t xx = MUL(x, x), yy = MUL(y, y), inside = wasm_f32x4_le(ADD(xx, yy), ALL(4));
        if (!wasm_v128_any_true(inside)) break;
        steps = wasm_i32x4_sub(steps, inside);
        y = wasm_v128_bitselect(ADD(MUL(ADD(x, x), y), q), y, inside);
        x = wasm_v128_bitselect(ADD(SUB(xx, yy), p), x, inside);
      }
    }
  return checksum(&steps, sizeof steps);
}

/* SELECT sum(price * quantity), max(price), sum(weight) WHERE day BETWEEN ? AND ? AND quantity < 24 */
KERNEL query(void) {
  static uint32_t price[SIZE], day[SIZE];
  static uint8_t quantity[SIZE];
  for (int i = 0; i < SIZE; i++) price[i] = next_random() % 99999, day[i] = next_random() % 999, quantity[i] = i % 50;
  v128_t revenue = wasm_i64x2_splat(0), dearest = revenue, weight = revenue;
  for (int first = 0; first < 15000; first++)
    for (int at = 0; at < SIZE; at += 4) {
      v128_t count = wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(quantity + at)));
      v128_t keep = wasm_u32x4_le(wasm_i32x4_sub(LOAD(day + at), wasm_i32x4_splat(first % 700)), wasm_i32x4_splat(365));
      keep &= wasm_i32x4_lt(count, wasm_i32x4_splat(24));
      v128_t cost = LOAD(price + at) & keep;
      revenue = wasm_i64x2_add(revenue, wasm_u64x2_extmul_low_u32x4(cost, count));
      revenue = wasm_i64x2_add(revenue, wasm_u64x2_extmul_high_u32x4(cost, count));
      dearest = wasm_u32x4_max(dearest, cost);
      weight = wasm_f64x2_add(weight, wasm_f64x2_promote_low_f32x4(LOAD(wave + at) & keep));
    }
  return (double)(checksum(&revenue, 16) ^ checksum(&dearest, 16)) + wasm_f64x2_extract_lane(weight, 1);
}

int main(void) {
  for (int i = 0; i < SIZE + 64; i++) wave[i] = next_random() % 2001 / 1000.0f - 1;
  double (*const kernels[])(void) = {convolve, channels, multiply_tiles, mandelbrot, query};
  for (int i = 0; i < 5; i++) printf("%.12g\n", kernels[i]());
}
