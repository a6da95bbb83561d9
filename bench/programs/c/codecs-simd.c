/* Integer vectors, written with intrinsics: Base64, text scanning, ChaCha, colour conversion and motion search. */
#include "text.h"
#include <wasm_simd128.h>
#define KERNEL __attribute__((noinline)) static uint32_t
#define LOAD wasm_v128_load
#define STORE wasm_v128_store
#define BYTES wasm_i8x16_splat
#define WORDS wasm_i16x8_splat
#define LONGS wasm_i32x4_splat
enum { SIZE = 3 << 15, WIDTH = 384 };
static uint8_t *text, out[2 * SIZE];

static uint32_t sum_lanes(v128_t v) {
  v = wasm_i32x4_add(v, wasm_i32x4_shuffle(v, v, 2, 3, 0, 1));
  return wasm_i32x4_extract_lane(v, 0) + wasm_i32x4_extract_lane(v, 1);
}

KERNEL base64(void) {
  const v128_t shifts = wasm_i8x16_make('a' - 26, -4, -4, -4, -4, -4, -4, -4, -4, -4, -4, '+' - 62, '/' - 63, 'A', 0, 0);
  for (int again = 0; again < 6000; again++)
    for (int from = again % 3, to = 0; from < SIZE - 16; from += 12, to += 16) {
      v128_t in = LOAD(text + from), six = LONGS(63);
      in = wasm_i8x16_shuffle(in, BYTES(0), 2, 1, 0, 16, 5, 4, 3, 16, 8, 7, 6, 16, 11, 10, 9, 16);
      v128_t digits = wasm_u32x4_shr(in, 18) | (wasm_u32x4_shr(in, 4) & wasm_i32x4_shl(six, 8)) |
                      (wasm_i32x4_shl(in, 10) & wasm_i32x4_shl(six, 16)) | wasm_i32x4_shl(in & six, 24);
      v128_t range = wasm_u8x16_sub_sat(digits, BYTES(51)) | (wasm_i8x16_lt(digits, BYTES(26)) & BYTES(13));
      STORE(out + to, wasm_i8x16_add(digits, wasm_i8x16_swizzle(shifts, range)));
    }
  return checksum(out, SIZE);
}

/* Counts words and digits, and visits each line's end. */
KERNEL scan(void) {
  uint32_t total = 0;
  for (int again = 0; again < 4000; again++) {
    v128_t digits = LONGS(0);
    for (int at = again % 16, after_space = 1; at < SIZE - 16; at += 16) {
      v128_t in = LOAD(text + at), ends = wasm_i8x16_eq(in, BYTES('\n'));
      if (wasm_v128_any_true(in & BYTES(0x80))) return 0;
      uint32_t spaces = wasm_i8x16_bitmask(wasm_i8x16_eq(in, BYTES(' ')) | ends);
      total += __builtin_popcount(~spaces & (spaces << 1 | after_space) & 0xffff), after_space = spaces >> 15;
      v128_t is_digit = wasm_i8x16_neg(wasm_u8x16_lt(wasm_i8x16_sub(in, BYTES('0')), BYTES(10)));
      digits = wasm_i32x4_add(digits, wasm_u32x4_extadd_pairwise_u16x8(wasm_u16x8_extadd_pairwise_u8x16(is_digit)));
      total += __builtin_ctz(wasm_i8x16_bitmask(ends) | 1 << 16);
    }
    total += sum_lanes(digits);
  }
  return total;
}

/* Four blocks at once, which takes more registers than x86-64 has. */
#define ROTATE(v, n) (wasm_i32x4_shl(v, n) | wasm_u32x4_shr(v, 32 - n))
#define MIX(p, q, r, n) x[p] = wasm_i32x4_add(x[p], x[q]), x[r] ^= x[p], x[r] = ROTATE(x[r], n)
#define QUARTER(p, q, r, s) MIX(p, q, s, 16), MIX(r, s, q, 12), MIX(p, q, s, 8), MIX(r, s, q, 7)
KERNEL chacha(void) {
  for (int block = 0; block < 600000; block++) {
    v128_t x[16];
    for (int i = 0; i < 16; i++) x[i] = wasm_v128_load32_splat(text + 4 * i);
    x[12] = wasm_i32x4_add(LONGS(4 * block), wasm_i32x4_make(0, 1, 2, 3));
    for (int round = 0; round < 10; round++) {
      QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
      QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
    }
    uint8_t *to = out + block % 256 * 256;
    for (int i = 0; i < 16; i++) STORE(to + 16 * i, LOAD(to + 16 * i) ^ x[i]);
  }
  return checksum(out, SIZE);
}

/* From three planes of Y, U and V to interleaved RGBA. */
KERNEL colours(void) {
  enum { PLANE = SIZE / 3 };
  for (int again = 0; again < 8000; again++)
    for (int at = again % 8; at < PLANE - 8; at += 8) {
      v128_t y = wasm_u16x8_load8x8(text + at);
      v128_t u = wasm_i16x8_shl(wasm_i16x8_sub(wasm_u16x8_load8x8(text + PLANE + at), WORDS(128)), 1);
      v128_t v = wasm_i16x8_shl(wasm_i16x8_sub(wasm_u16x8_load8x8(text + 2 * PLANE + at), WORDS(128)), 1);
      v128_t r = wasm_i16x8_add(y, wasm_i16x8_q15mulr_sat(v, WORDS(22970)));
      v128_t g = wasm_i16x8_sub(y, wasm_i16x8_q15mulr_sat(u, WORDS(5638)));
      g = wasm_i16x8_sub(g, wasm_i16x8_q15mulr_sat(v, WORDS(11700)));
      v128_t b = wasm_i16x8_add(y, wasm_i16x8_q15mulr_sat(u, WORDS(29032)));
      v128_t rb = wasm_u8x16_narrow_i16x8(r, b), ga = wasm_u8x16_narrow_i16x8(g, WORDS(255));
      v128_t rg = wasm_i8x16_shuffle(rb, ga, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      v128_t ba = wasm_i8x16_shuffle(rb, ga, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
      STORE(out + 4 * at, wasm_i16x8_shuffle(rg, ba, 0, 8, 1, 9, 2, 10, 3, 11));
      STORE(out + 4 * at + 16, wasm_i16x8_shuffle(rg, ba, 4, 12, 5, 13, 6, 14, 7, 15));
    }
  return checksum(out, SIZE);
}

/* For each block of 16 by 16, the least sum of absolute differences from half-way between two others. */
KERNEL motion(void) {
  uint32_t total = 0;
  for (int block = 0; block < 6000; block++) {
    const uint8_t *wanted = text + block * 11;
    uint32_t best = -1;
    for (int offset = 0; offset < 32 * 32; offset++) {
      const uint8_t *found = wanted + (offset / 32 + 16) * WIDTH + offset % 32;
      v128_t sum = WORDS(0);
      for (int row = 0; row < 16 * WIDTH; row += WIDTH) {
        v128_t p = LOAD(wanted + row), q = wasm_u8x16_avgr(LOAD(found + row), LOAD(found + row + 1));
        sum = wasm_i16x8_add(sum, wasm_u16x8_extadd_pairwise_u8x16(wasm_u8x16_sub_sat(p, q) | wasm_u8x16_sub_sat(q, p)));
      }
      uint32_t cost = sum_lanes(wasm_i32x4_dot_i16x8(sum, WORDS(1)));
      best = cost < best ? cost : best;
    }
    total += best;
  }
  return total;
}

int main(void) {
  text = (uint8_t *)make_text(SIZE);
  uint32_t (*const kernels[])(void) = {base64, scan, chacha, colours, motion};
  for (int i = 0; i < 5; i++) printf("%08x\n", kernels[i]());
}
