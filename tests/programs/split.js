// Spends CPU time 3:1 in two functions, and prints what each took. With "wait" it first prints
// "ready PID" and waits for the end of its input.
'use strict';
const fs = require('fs');

const SLICE = 2e6;

function heavy(seed) {
  for (let i = 0; i < 3 * SLICE; i++) seed = (Math.imul(seed, 1103515245) + i) | 0;
  return seed;
}

function light(seed) {
  for (let i = 0; i < SLICE; i++) seed = (Math.imul(seed, 22695477) + i) | 0;
  return seed;
}

function cpuTime() {
  const usage = process.cpuUsage();
  return 1000 * (usage.user + usage.system);
}

function main() {
  const spent = { heavy: 0, light: 0 };
  let seed = 1;

  while (spent.heavy + spent.light < 1.2e9) {
    // forEach is a builtin, which is native code between two generated frames.
    [heavy, light].forEach(function turn(work) {
      const start = cpuTime();
      for (let i = 0; i < 10; i++) seed = work(seed);
      spent[work.name] += cpuTime() - start;
    });
  }
  console.log(`heavy ${spent.heavy}\nlight ${spent.light}\npid ${process.pid}`);
}

if (process.argv[2] === 'wait') {
  fs.writeSync(1, `ready ${process.pid}\n`);
  fs.readFileSync(0);
}
main();
