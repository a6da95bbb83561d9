/* zlib, bzip2 and LZ4: compress text with each, and decompress it again. */
#include "bzlib.h"
#include "lz4hc.h"
#include "text.h"
#include "zlib.h"

enum { SIZE = 4 << 20, ROOM = 2 * SIZE };
static char *text, *packed, *back;

void bz_internal_error(int code) { exit(code); }

static void report(const char *name, size_t original, size_t size) {
  if (memcmp(text, back, original)) exit(1);
  memset(back, 0, original);
  printf("%s: %zu bytes, %08x\n", name, size, checksum(packed, size));
}

int main(void) {
  text = make_text(SIZE), packed = malloc(ROOM), back = malloc(SIZE);
  for (int level = 1; level <= 6; level += 5) {
    uLongf size = ROOM, restored = SIZE;
    compress2((Bytef *)packed, &size, (Bytef *)text, SIZE, level);
    for (int again = 0; again < 3; again++) uncompress((Bytef *)back, &restored, (Bytef *)packed, size);
    report("zlib", SIZE, size);
  }

  unsigned size = ROOM, restored = SIZE;
  BZ2_bzBuffToBuffCompress(packed, &size, text, SIZE / 2, 9, 0, 0);
  BZ2_bzBuffToBuffDecompress(back, &restored, packed, size, 0, 0);
  report("bzip2", SIZE / 2, size);

  for (int high = 0; high < 2; high++) {
    size = high ? LZ4_compress_HC(text, packed, SIZE, ROOM, 4) : LZ4_compress_default(text, packed, SIZE, ROOM);
    for (int again = 0; again < 15; again++) LZ4_decompress_safe(packed, back, size, SIZE);
    report("lz4", SIZE, size);
  }
}
