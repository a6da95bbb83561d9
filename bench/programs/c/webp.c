/* WebP: encode a picture lossily and losslessly, and decode each result several times. */
#include "src/webp/decode.h"
#include "src/webp/encode.h"
#include "text.h"

enum { WIDTH = 1024, HEIGHT = 768, STRIDE = 3 * WIDTH };
static uint8_t picture[HEIGHT][WIDTH][3], back[HEIGHT][WIDTH][3];

static void decode(const char *name, uint8_t *file, size_t size, int height) {
  for (int again = 0; again < 6; again++)
    if (!WebPDecodeRGBInto(file, size, &back[0][0][0], sizeof back, STRIDE)) exit(1);
  printf("%s: %zu bytes, %08x\n", name, size, checksum(back, height * STRIDE));
  WebPFree(file);
}

int main(void) {
  /* Gradients, rings, hard edges and a little grain. */
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      int ring = ((x - 500) * (x - 500) + (y - 300) * (y - 300)) / 900 % 128, tile = (x / 70 ^ y / 50) % 4;
      picture[y][x][0] = x / 8 + ring / 2 + next_random() % 8;
      picture[y][x][1] = y / 8 + 30 * tile + next_random() % 8;
      picture[y][x][2] = ring + 20 * tile;
    }
  uint8_t *file;
  for (int quality = 50; quality <= 90; quality += 40) {
    size_t size = WebPEncodeRGB(&picture[0][0][0], WIDTH, HEIGHT, STRIDE, quality, &file);
    decode("lossy", file, size, HEIGHT);
  }
  size_t size = WebPEncodeLosslessRGB(&picture[0][0][0], WIDTH, HEIGHT / 4, STRIDE, &file);
  decode("lossless", file, size, HEIGHT / 4);
}
