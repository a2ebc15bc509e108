// Which samples count, by the rules of --label, and which names a search finds.
/** @import { Model } from './model.js' */
/** @import { State } from './state.js' */

/**
 * For each set of labels, whether it passes.
 * @param {Model} model @param {State['labels']} wanted @param {string[]} hiddenThreads
 */
export function passingSets({ labels, threadOfSet }, wanted, hiddenThreads) {
  const passes = new Uint8Array(labels.setCount).fill(1);
  for (const key of new Set(wanted.map((pair) => pair[0]))) {
    const { values, valueOfSet } = labels.column(key);
    const allowed = new Set(wanted.filter((pair) => pair[0] === key).map((pair) => pair[1]));
    valueOfSet.forEach((value, set) => (passes[set] &= Number(allowed.has(values[value]))));
  }
  const hidden = new Set(hiddenThreads);
  threadOfSet.forEach((thread, set) => (passes[set] &= Number(!hidden.has(thread.id))));
  return passes;
}

/** @param {Model} model @param {number} type */
export function isTimed(model, type) {
  return Boolean(model.events.types & (1 << type));
}

/** @param {Model} model @param {Float64Array} values @param {Uint8Array} passes */
export function onlyPassing({ setOfSample }, values, passes) {
  if (!passes.includes(0)) return values;
  const kept = new Float64Array(values.length);
  for (let i = 0; i < kept.length; i++) if (passes[setOfSample[i]]) kept[i] = values[i];
  return kept;
}

/**
 * Any part of a name in any letter case, or a /regular expression/. Null when it is not one.
 * @param {string} search @returns {?(name: string) => boolean}
 */
export function matcher(search) {
  const between = /^\/(.+)\/$/.exec(search)?.[1];
  try {
    const pattern = between
      ? new RegExp(between)
      : new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
    return (name) => pattern.test(name);
  } catch {
    return null;
  }
}
