// A sortable table in ordinary text, which grows as it is scrolled.
/** @import { Content } from './dom.js' */
import { button, fill, make, onNearEnd, titled } from './dom.js';
import { formatCount } from './format.js';

const ROWS_AT_ONCE = 50;

/**
 * Rows are numbers, which the columns give a meaning.
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {string} className
 * @property {(row: number) => Content[]} cell
 * @property {(row: number) => number} [size] Sorts largest first.
 * @property {(row: number) => string} [text] Sorts alphabetically.
 * @property {(row: number) => number} [bar] From -1 to 1.
 *
 * @typedef {object} Contents
 * @property {Column[]} columns
 * @property {number[]} rows
 * @property {string} sort A column's id, after "-" when reversed.
 * @property {(sort: string) => void} [onSort]
 * @property {(row: number) => void} onChoose
 * @property {(row: number) => boolean} [isChosen]
 * @property {string} empty What to say when there are no rows.
 */

/** The first `count` rows in order. @param {Contents} contents @param {number} count */
function firstRows({ columns, rows, sort }, count) {
  const sign = sort.startsWith('-') ? -1 : 1;
  const { size, text } = columns.find(({ id }) => id === sort.replace(/^-/, '')) ?? columns[0];
  if (text) {
    return rows
      .map((row) => ({ row, name: text(row).toLowerCase() }))
      .sort((a, b) => sign * (Number(a.name > b.name) - Number(a.name < b.name)))
      .slice(0, count)
      .map(({ row }) => row);
  }
  // Sorting bare numbers is many times quicker, and leaves few rows to compare.
  const ranks = new Float64Array(rows.length);
  rows.forEach((row, i) => (ranks[i] = -sign * (size?.(row) ?? 0)));
  const worst = ranks.slice().sort()[Math.min(count, rows.length) - 1];
  const best = [];
  for (let i = 0; i < ranks.length; i++) if (ranks[i] <= worst) best.push(i);
  return best
    .sort((a, b) => ranks[a] - ranks[b])
    .slice(0, count)
    .map((i) => rows[i]);
}

export class Table {
  /** @param {HTMLElement} scroller */
  constructor(scroller) {
    this.scroller = scroller;
    this.limit = ROWS_AT_ONCE;
    /** @type {?Contents} */
    this.contents = null;
    onNearEnd(scroller, () => this.grow());
    scroller.addEventListener('keydown', (event) => this.onKey(event));
  }

  grow() {
    if (!this.contents || this.limit >= this.contents.rows.length) return;
    this.limit *= 2;
    this.show(this.contents);
  }

  /** @param {KeyboardEvent} event */
  onKey({ key, target }) {
    if (!(target instanceof HTMLTableRowElement)) return;
    const next =
      key === 'ArrowDown'
        ? target.nextElementSibling
        : key === 'ArrowUp' && target.previousElementSibling;
    if (next instanceof HTMLElement) next.focus();
    if (key === 'Enter') target.click();
  }

  /** @param {Contents} contents @param {Column} column */
  heading({ sort, onSort }, { id, title, className, size, text }) {
    const cell = make('th', className, title);
    if (!onSort || !(size ?? text)) return cell;
    if (sort === id || sort === `-${id}`) {
      cell.ariaSort = (sort === id) === Boolean(text) ? 'ascending' : 'descending';
    }
    const sorter = button('', () => onSort(sort === id ? `-${id}` : id), title);
    sorter.dataset.place = id;
    return fill(cell, sorter);
  }

  /** @param {Contents} contents @param {number} row @param {number} index */
  line({ columns, onChoose, isChosen }, row, index) {
    const line = make('tr', isChosen?.(row) ? 'chosen' : '');
    line.tabIndex = index ? -1 : 0;
    line.dataset.place = String(row);
    line.addEventListener('click', ({ target }) => {
      const isCopying = !getSelection()?.isCollapsed && getSelection()?.containsNode(line, true);
      if (!isCopying && !(target instanceof HTMLAnchorElement)) onChoose(row);
    });
    for (const { className, cell, bar, text } of columns) {
      const element = make('td', className, ...cell(row));
      const share = bar?.(row);
      if (share) {
        element.classList.add('bar');
        element.classList.toggle('less', share < 0);
        element.style.backgroundSize = `${Math.min(100, 100 * Math.abs(share))}% 70%`;
      }
      line.append(text ? titled(element, text(row)) : element);
    }
    return line;
  }

  /** @param {Contents} contents */
  show(contents) {
    const { scroller } = this;
    const { columns, rows } = contents;
    const focused = document.activeElement;
    const place = scroller.contains(focused) && focused?.getAttribute('data-place');
    if (contents.sort !== this.contents?.sort) scroller.scrollTop = 0;
    const scrolled = scroller.scrollTop;
    if (!scrolled && contents !== this.contents) this.limit = ROWS_AT_ONCE;
    this.contents = contents;
    const head = make('tr', '', ...columns.map((column) => this.heading(contents, column)));
    const body = make('tbody');
    firstRows(contents, this.limit).forEach((row, i) => body.append(this.line(contents, row, i)));
    const rest = rows.length - this.limit;
    fill(
      scroller,
      make('table', '', make('thead', '', head), body),
      !rows.length && make('p', 'empty', contents.empty),
      rest > 0 && button('more', () => this.grow(), `${formatCount(rest)} more`),
    );
    if (scrolled) scroller.scrollTop = scrolled;
    const again = place && scroller.querySelector(`[data-place="${place}"]`);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
}
