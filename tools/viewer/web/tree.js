// The tree of all stacks. It has a node for each calling line, so one function can be several
// siblings; layout.js joins them.

/**
 * Nodes are in preorder: node 0 is the root, and the subtree of n runs from n to end[n].
 * @typedef {object} Tree
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Int32Array} site The line of the function; -1 for the root and for groups.
 * @property {Int32Array} key The function. Groups are numbered after the last function.
 * @property {Int32Array} leaf For each sample, its innermost node.
 *
 * @typedef {{self: Float64Array, total: Float64Array}} Costs
 */

/**
 * Puts nodes in preorder. A parent must come before its children.
 * @param {ArrayLike<number>} parents @param {ArrayLike<number>} sites
 * @param {ArrayLike<number>} keys @param {Int32Array} leaves
 * @returns {Tree}
 */
export function orderedTree(parents, sites, keys, leaves) {
  const count = parents.length;
  const column = () => new Int32Array(count);
  const [size, place, nextFree] = [column().fill(1), column(), column()];
  const [parent, end, site, key] = [column(), column(), column(), column()];
  for (let node = count - 1; node > 0; node--) size[parents[node]] += size[node];
  nextFree[0] = 1;
  end[0] = count;
  site[0] = key[0] = -1;
  for (let node = 1; node < count; node++) {
    const at = (place[node] = nextFree[parents[node]]);
    end[at] = nextFree[parents[node]] = at + size[node];
    nextFree[node] = at + 1;
    parent[at] = place[parents[node]];
    site[at] = sites[node];
    key[at] = keys[node];
  }
  return { parent, end, site, key, leaf: leaves.map((node) => place[node]) };
}

/**
 * The same samples under a first level of groups.
 * @param {Tree} tree @param {Int32Array} groupOfSample @param {number} firstKey
 */
export function groupedTree(tree, groupOfSample, firstKey) {
  /** @type {number[][]} */
  const groups = [];
  groupOfSample.forEach((group, sample) => (groups[group] ??= []).push(sample));
  const [parents, sites, keys] = [[0], [-1], [-1]];
  const leaves = new Int32Array(groupOfSample.length);
  const copy = new Int32Array(tree.parent.length); // Those from before a group began are stale.
  /** @type {number[]} */
  const missing = [];
  groups.forEach((samples, group) => {
    const first = (copy[0] = parents.length);
    parents.push(0);
    sites.push(-1);
    keys.push(firstKey + group);
    for (const sample of samples) {
      for (let node = tree.leaf[sample]; copy[node] < first; node = tree.parent[node]) {
        missing.push(node);
      }
      for (let node; (node = missing.pop());) {
        copy[node] = parents.length;
        parents.push(copy[tree.parent[node]]);
        sites.push(tree.site[node]);
        keys.push(tree.key[node]);
      }
      leaves[sample] = copy[tree.leaf[sample]];
    }
  });
  return orderedTree(parents, sites, keys, leaves);
}

/** @param {Tree} tree @param {Float64Array} weights For each sample. @returns {Costs} */
export function nodeCosts({ parent, leaf }, weights) {
  const self = new Float64Array(parent.length);
  for (let sample = 0; sample < leaf.length; sample++) self[leaf[sample]] += weights[sample];
  const total = self.slice();
  for (let node = parent.length - 1; node > 0; node--) total[parent[node]] += total[node];
  return { self, total };
}

/**
 * Costs by function. A recursive one counts once for each sample.
 * @param {Tree} tree @param {Costs} costs @param {number} count Of functions.
 * @returns {Costs}
 */
export function functionCosts({ key, end }, costs, count) {
  const [self, total] = [new Float64Array(count), new Float64Array(count)];
  const countedUntil = new Int32Array(count);
  for (let node = 1; node < key.length; node++) {
    const at = key[node];
    self[at] += costs.self[node];
    if (node >= countedUntil[at]) {
      total[at] += costs.total[node];
      countedUntil[at] = end[node];
    }
  }
  return { self, total };
}

/**
 * The cost of the samples that have a chosen function anywhere in their stack.
 * @param {Tree} tree @param {Costs} costs @param {Uint8Array} isChosen
 */
export function costOfAny({ key, end }, costs, isChosen) {
  let sum = 0;
  for (let node = 1; node < key.length;) {
    if (isChosen[key[node]]) {
      sum += costs.total[node];
      node = end[node];
    } else {
      node++;
    }
  }
  return sum;
}

/**
 * For one function, the nodes that stand for each of its callers, callees and lines.
 * @typedef {Map<number, {nodes: number[], outermost: number[], until: number}>} Relation
 * @param {Tree} tree @param {number} chosen
 */
export function relationsOf({ key, parent, site, end }, chosen) {
  /** @type {Record<'callers' | 'callees' | 'lines', Relation>} */
  const relations = { callers: new Map(), callees: new Map(), lines: new Map() };
  /** @param {Relation} relation @param {number} other @param {number} node */
  const add = (relation, other, node) => {
    let entry = relation.get(other);
    if (!entry) relation.set(other, (entry = { nodes: [], outermost: [], until: 0 }));
    entry.nodes.push(node);
    if (node >= entry.until) {
      entry.outermost.push(node);
      entry.until = end[node];
    }
  };
  for (let node = 1; node < key.length; node++) {
    if (key[node] !== chosen) continue;
    if (parent[node]) add(relations.callers, key[parent[node]], node);
    add(relations.lines, site[node], node);
  }
  for (let node = 1; node < key.length; node++) {
    if (key[parent[node]] === chosen) add(relations.callees, key[node], node);
  }
  return relations;
}

/** @param {number[]} nodes @param {Float64Array} values */
export function sumAt(nodes, values) {
  let sum = 0;
  for (const node of nodes) sum += values[node];
  return sum;
}
