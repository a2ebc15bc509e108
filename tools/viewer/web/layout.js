// Where the flame graph's boxes go. Only those wide enough to see are ever made, so the work
// follows the screen, and an inverted tree is never built in full.
/** @import { View } from './analysis.js' */

/**
 * @typedef {object} Box
 * @property {number} key -1 for the root.
 * @property {number} depth
 * @property {number} x In the unit of `width`, from the left of the zoomed box.
 * @property {number} width
 * @property {number} now
 * @property {number} before
 * @property {number} slivers The width of the children too narrow to have boxes.
 * @property {?Box} parent
 * @property {Box[]} children Widest first.
 * @property {number} first The box's nodes lie from here up to `end` in the pool.
 * @property {number} end
 *
 * @typedef {{rows: Box[][], zoomed: Box}} Layout
 */

/** @param {number} key @param {?Box} parent @param {number} width @returns {Box} */
function newBox(key, parent, width) {
  const depth = parent ? parent.depth + 1 : 0;
  return {
    key,
    depth,
    x: 0,
    width,
    now: 0,
    before: 0,
    slivers: 0,
    parent,
    children: [],
    first: 0,
    end: 0,
  };
}

/** Nodes of the tree, each with its origin: the chain whose cost it carries. */
class Members {
  /** @param {number} room */
  constructor(room) {
    this.nodes = new Int32Array(room);
    this.origins = new Int32Array(room);
    this.count = 0;
  }

  /** @param {number} node @param {number} origin */
  add(node, origin) {
    this.nodes[this.count] = node;
    this.origins[this.count++] = origin;
  }
}

export class Layouter {
  /** @param {number} nodeCount @param {number} keyCount */
  constructor(nodeCount, keyCount) {
    this.pool = new Members(nodeCount);
    this.next = new Members(nodeCount);
    this.sums = new Float64Array(keyCount);
    this.counts = new Int32Array(keyCount);
    this.slots = new Int32Array(keyCount);
  }

  /** Fills `next` with the outermost calls of the function in focus. @param {View} view */
  gatherCalls({ tree: { key, end, chain }, widths, state: { focus } }) {
    for (let node = 0; (node = key.indexOf(focus, node)) > 0; node = end[node]) {
      if (widths.total[chain[node]]) this.next.add(node, chain[node]);
    }
  }

  /** Fills `next` with the innermost frames, or with their groups. @param {View} view */
  gatherLeaves({ tree: { end, lastOfChain }, widths: { self }, state }) {
    for (let at = 0, group = 1; at < self.length; at++) {
      if (!self[at]) continue;
      while (end[group] <= lastOfChain[at]) group = end[group];
      this.next.add(state.group ? group : lastOfChain[at], at);
    }
  }

  /** Fills `next` with the members of the box's children. @param {View} view @param {Box} box */
  gather(view, box) {
    const {
      tree: { parent, end, key, chain, lastOfChain },
      widths: { total },
      state,
    } = view;
    const {
      next,
      pool: { nodes, origins },
    } = this;
    const firstGroup = view.model.functions.names.length;
    next.count = 0;
    if (!box.parent && state.focus >= 0) {
      this.gatherCalls(view);
    } else if (!box.parent && state.inverted) {
      this.gatherLeaves(view);
    } else if (state.inverted) {
      for (let i = box.first; i < box.end; i++) {
        const node = box.key >= firstGroup ? lastOfChain[origins[i]] : parent[nodes[i]];
        if (node && key[node] < firstGroup) next.add(node, origins[i]);
      }
    } else {
      for (let i = box.first; i < box.end; i++) {
        for (let child = nodes[i] + 1; child < end[nodes[i]]; child = end[child]) {
          if (total[chain[child]]) next.add(child, chain[child]);
        }
      }
    }
  }

  /** Makes the children of at least this width. @param {View} view @param {Box} box */
  expand(view, box, least = 0) {
    const { next, pool, sums, counts, slots } = this;
    const { inverted, focus } = view.state;
    const which = inverted && focus < 0 ? 'self' : 'total';
    const [key, widths, now] = [view.tree.key, view.widths[which], view.now.drawn[which]];
    const before = view.before?.drawn[which];
    const keys = [];
    this.gather(view, box);
    for (let i = 0; i < next.count; i++) {
      const at = key[next.nodes[i]];
      if (counts[at]++ === 0) keys.push(at);
      sums[at] += widths[next.origins[i]];
    }
    // Inverted, the children share out their parent's members, so they can take its place.
    let free = inverted ? box.first : pool.count;
    for (const at of keys) {
      slots[at] = -1;
      if (sums[at] >= least) {
        const child = newBox(at, box, sums[at]);
        child.first = child.end = free;
        free += counts[at];
        slots[at] = box.children.push(child) - 1;
      } else {
        box.slivers += sums[at];
      }
      sums[at] = counts[at] = 0;
    }
    pool.count = free;
    for (let i = 0; i < next.count; i++) {
      const slot = slots[key[next.nodes[i]]];
      if (slot < 0) continue;
      const child = box.children[slot];
      const origin = next.origins[i];
      pool.nodes[child.end] = next.nodes[i];
      pool.origins[child.end++] = origin;
      child.now += now[origin];
      if (before) child.before += before[origin];
    }
    box.children.sort((a, b) => b.width - a.width || a.key - b.key);
  }

  /** @param {View} view @param {number} pixels Across the graph. @returns {Layout} */
  arrange(view, pixels) {
    const { focus, zoom } = view.state;
    let zoomed = newBox(-1, null, view.widths.total[0]);
    Object.assign(zoomed, { now: view.now.total, before: view.before?.total ?? 0, end: 1 });
    this.pool.count = 0;
    this.pool.add(0, 0);
    const rows = [[zoomed]];
    // A zoom goes as far as the selected samples lead.
    for (const key of focus >= 0 && !zoom.length ? [focus] : zoom) {
      this.gather(view, zoomed);
      const { nodes, count } = this.next;
      if (!nodes.subarray(0, count).some((node) => view.tree.key[node] === key)) break;
      this.expand(view, zoomed);
      const [child] = zoomed.children.filter((box) => box.key === key);
      zoomed.children = [child];
      rows.push([(zoomed = child)]);
    }
    for (let row = [zoomed]; ;) {
      /** @type {Box[]} */
      const below = [];
      for (const box of row) {
        this.expand(view, box, (1.5 * zoomed.width) / pixels);
        let x = box.x;
        for (const child of box.children) {
          child.x = x;
          x += child.width;
          below.push(child);
        }
      }
      if (!below.length) return { rows, zoomed };
      rows.push((row = below));
    }
  }
}

/** The keys from the root down to the box. @param {Box} box */
export function pathTo(box) {
  const keys = [];
  for (let at = box; at.parent; at = at.parent) keys.push(at.key);
  return keys.reverse();
}
