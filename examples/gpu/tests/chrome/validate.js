// Reads shaders that each end in a NUL, and answers each with Chrome's error, if it has one, between two NULs.
// Dawn prints its warnings on the same output.

import { create } from "webgpu";

// This back end compiles WGSL without a device. The object must outlive everything that comes from it.
export const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter())?.requestDevice();
if (!device) throw new Error("Dawn has no null adapter");

let rest = "";
for await (const chunk of process.stdin.setEncoding("utf8")) {
  const shaders = (rest + chunk).split("\0");
  rest = shaders.pop() ?? "";
  for (const code of shaders) {
    device.pushErrorScope("validation");
    device.createComputePipeline({ layout: "auto", compute: { module: device.createShaderModule({ code }) } });
    const error = await device.popErrorScope();
    process.stdout.write(`\0${error?.message ?? ""}\0`);
  }
}
process.exit();
