// What was recorded, and how far it can be trusted.
/** @import { Content } from './dom.js' */
/** @import { Description, Pair, Side } from './payload.js' */
import { byId, fill, make, pairList, titled } from './dom.js';
import { counted, formatCount, formatDuration, formatValue, visible } from './format.js';

/** @param {Side} side */
function sideInWords({ name, runs }) {
  return runs > 1 ? `${name} (mean of ${runs} runs)` : name;
}

/** @param {Description} about */
function healthPills({ figures: { samples, lost }, truncation: { percent, type, isSerious } }) {
  if (!samples && !lost) return []; // Another tool's profile does not say.
  const cut = percent.replace(/^0\.0%/, '<0.1%');
  return [
    make('span', 'pill', counted(samples, 'sample')),
    make('span', lost ? 'pill bad' : 'pill', `${formatCount(lost)} lost`),
    titled(
      make('span', isSerious ? 'pill bad' : 'pill', `${cut} truncated`),
      type ? `${cut} of ${type} is in stacks that do not reach the root` : 'No stack is cut short',
    ),
  ];
}

/** @param {Description} about */
function aboutSections({ facts, metadata, notes, figures, sources, started, duration }) {
  /** @param {Pair[]} pairs @returns {[string, string][]} */
  const rows = (pairs) => pairs.map(({ key, value }) => [key, value]);
  /** @type {[string, string][]} */
  const when = started
    ? [
        ['started', started],
        ['duration', formatDuration(duration)],
      ]
    : [];
  /** @type {[string, string][]} */
  const counts = Object.entries(figures)
    .filter(([, value]) => value)
    .map(([name, value]) => {
      const [, words, unit] = /^(.*?)(?:_(ns|bytes))?$/.exec(name) ?? [];
      return [words.replaceAll('_', ' '), formatValue(value, unit)];
    });
  /** @type {[string, [Content, Content][]][]} */
  const sections = [
    ['Recording', [...when, ...rows(facts)]],
    ['Metadata', rows(metadata)],
    ['Notes', notes.map((note) => ['', note])],
    ['The profiler’s own figures', counts],
    [
      'Source files quoted in this page',
      sources.map(({ file, lines }) => [counted(Object.keys(lines).length, 'line'), file]),
    ],
  ];
  return sections
    .filter(([, list]) => list.length)
    .flatMap(([heading, list]) => [make('h3', '', heading), pairList(list)]);
}

/** @param {Description} about */
export function showHeader(about) {
  const { before, after, tests, started, duration, facts, metadata, warnings } = about;
  const sides = before && after && `${sideInWords(before)} → ${sideInWords(after)}`;
  const title = sides || about.title || (tests ? 'Test suite' : 'Profile');
  const host = facts.find(({ key }) => key === 'host')?.value;
  const summary = [
    sides && about.title,
    started,
    duration > 0 && formatDuration(duration),
    host,
    ...metadata.slice(0, 8).map(({ key, value }) => `${key}=${value}`),
  ];
  document.title = `${visible(title.slice(0, 200))} – ringside`;
  titled(fill(byId('title'), title), title);
  fill(byId('summary'), summary.filter(Boolean).join('  ·  '));
  fill(byId('health'), ...healthPills(about));
  fill(byId('warnings'), ...warnings.map((warning) => make('p', '', warning)));
  const sections = aboutSections(about);
  fill(byId('about-text'), ...sections, !sections.length && 'The profile says nothing of itself.');
  for (const id of ['about', 'help']) {
    const dialog = /** @type {HTMLDialogElement} */ (byId(id));
    byId(`open-${id}`).addEventListener('click', () => dialog.showModal());
    dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close());
    dialog.querySelector('.close')?.addEventListener('click', () => dialog.close());
  }
}
