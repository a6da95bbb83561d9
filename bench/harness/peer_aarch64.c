// peer_aarch64 FILE: compiles a module with Wasmtime's defaults, and writes the ELF image to stdout.
// Wasmtime's C API compiles only for the processor that it runs on, so this is built for AArch64 and emulated.

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

typedef struct {
  size_t size;
  char *data;
} bytes;

// The wheel that holds the library has no headers. Those that return a pointer to an error give null on success.
void *wasm_engine_new(void);
void *wasmtime_module_new(void *engine, const void *wasm, size_t size, void **module);
void *wasmtime_module_serialize(void *module, bytes *image);
void wasmtime_error_message(const void *error, bytes *message);

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  struct stat status;
  if (!file || fstat(fileno(file), &status)) {
    perror("cannot read the module");
    return 1;
  }
  void *wasm = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0), *module;
  bytes out;
  void *error = wasmtime_module_new(wasm_engine_new(), wasm, status.st_size, &module);
  if (error || (error = wasmtime_module_serialize(module, &out))) wasmtime_error_message(error, &out);
  return fwrite(out.data, 1, out.size, error ? stderr : stdout) != out.size || error;
}
