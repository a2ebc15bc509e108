// Does one kind of work, and prints what it measured about that. With "wait" as its last argument
// it first prints "ready PID" and waits for the end of its input.
'use strict';
const fs = require('fs');
const { Worker, isMainThread } = require('worker_threads');

const now = () => Number(process.hrtime.bigint());
const threadTime = () => parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'utf8'));
const report = (name, number) => fs.writeSync(1, `${name} ${Math.round(number)}\n`);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nap = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

function spin(ms) {
  for (const end = now() + ms * 1e6; now() < end;);
}

function timed(name, work) {
  const start = now();
  work();
  report(name, now() - start);
}

const works = {
  // Needs --expose-gc.
  collect() {
    const kept = Array.from({ length: 1e6 }, (_, i) => ({ i }));
    const start = threadTime();
    (function collecting() { for (let i = 0; i < 10; i++) globalThis.gc(); })();
    report('collecting', threadTime() - start);
    (function computing() { for (let i = 0; i < 5e7; i++) kept[0].i ^= i; })();
  },

  allocate() {
    function fill(count, size) {
      for (let i = 0; i < count; i++) Buffer.allocUnsafeSlow(size);
      return count * size;
    }
    report('small', (function small() { return fill(20000, 1 << 16); })());
    report('large', (function large() { return fill(200, 1 << 21); })());
    return sleep(100); // Names can be read only while the process lives.
  },

  wait() {
    timed('waiting', function waiting() { for (let i = 0; i < 4; i++) nap(150); });
  },

  // Three long turns, and a long stretch of short ones without any rest.
  async turns() {
    await sleep(100);
    timed('computing', () => spin(300));
    await sleep(60);
    for (const end = now() + 3e8; now() < end;) {
      await new Promise(setImmediate);
      spin(1);
    }
    await sleep(60);
    timed('blocking', () => nap(600));
    await sleep(60);
    process.on('exit', () => spin(200)); // This is after the loop.
    new Worker(__filename);
  },
};

if (isMainThread) {
  if (process.argv[3] === 'wait') {
    report('ready', process.pid);
    fs.readFileSync(0);
  }
  works[process.argv[2]]();
} else {
  sleep(100).then(() => timed('worker', () => spin(450))).then(() => sleep(60));
}
