// Prints what Chrome DevTools makes of a .cpuprofile. For each node: its stack, leaf first, and its
// own milliseconds by hit count and by the samples’ times.
import { readFileSync } from 'node:fs';
import { CPUProfileDataModel } from '@paulirish/trace_engine/models/cpu_profile/CPUProfileDataModel.js';

const model = new CPUProfileDataModel(JSON.parse(readFileSync(process.argv[2], 'utf8')));
const stack = (node) => (node.parent ? [node.functionName, ...stack(node.parent)] : []);
const timed = new Map();

model.samples.forEach((id, i) =>
  timed.set(id, (timed.get(id) ?? 0) + (i + 1 < model.samples.length ? model.timestamps[i + 1] - model.timestamps[i] : 0)));
console.log(JSON.stringify(model.nodes().map((node) => [stack(node), node.self, timed.get(node.id) ?? 0])));
