"""peer_wasmtime.py MODE cranelift|winch|validate FILE: prints seconds as the last line of stderr.

MODE is `compile`; `run`; `serialize`, which writes the compiled ELF image to stdout; or `invoke=N`, which
prints main(N).
"""

import sys
import time
from pathlib import Path

import wasmtime
from wasmtime import _bindings

WINCH = 2

mode, tier, path = sys.argv[1:]
config = wasmtime.Config()
config.parallel_compilation = False
if tier == "winch":
    _bindings.wasmtime_config_strategy_set(config.ptr(), WINCH)
engine = wasmtime.Engine(config)
wasm = Path(path).read_bytes()
wasmtime.Module(engine, "(module (func))")  # One-time set-up is not compile time.

start = time.perf_counter()
if tier == "validate":
    wasmtime.Module.validate(engine, wasm)
else:
    module = wasmtime.Module(engine, wasm)


def export(name: str) -> wasmtime.Func:
    function = linker.instantiate(store, module).exports(store)[name]
    assert isinstance(function, wasmtime.Func)
    return function


if mode == "serialize":
    sys.stdout.buffer.write(module.serialize())
elif mode != "compile":
    wasi = wasmtime.WasiConfig()
    wasi.argv = [Path(path).name]
    wasi.inherit_stdout()
    store = wasmtime.Store(engine)
    store.set_wasi(wasi)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    start = time.perf_counter()
    try:
        if mode == "run":
            export("_start")(store)
        else:
            print(export("main")(store, int(mode.removeprefix("invoke="))))
    except wasmtime.ExitTrap as stop:
        if stop.code:
            raise
print(time.perf_counter() - start, file=sys.stderr)
