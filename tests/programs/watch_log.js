// Waits until V8's log has been deleted, fills it, and waits until it has been emptied.
'use strict';
const fs = require('fs');

const pause = () => new Promise((resolve) => setTimeout(resolve, 10));

async function waitFor(condition) {
  for (const deadline = Date.now() + 60e3; !condition(); await pause()) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}

function isLog(fd) {
  const link = `/proc/self/fd/${fd}`;
  return fs.lstatSync(link, { throwIfNoEntry: false }) && fs.readlinkSync(link).includes('v8.log');
}

async function main() {
  const log = fs.readdirSync('/proc/self/fd').map(Number).find(isLog);

  await waitFor(() => fs.fstatSync(log).nlink === 0);
  fs.writeSync(log, require('crypto').randomBytes(2 << 20));
  await waitFor(() => fs.fstatSync(log).blocks * 512 <= 1 << 20);
}

main();
