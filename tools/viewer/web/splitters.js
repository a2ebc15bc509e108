// The edges between the panels, which can be dragged or moved with the arrow keys.
import { byId } from './dom.js';

const KEY_STEP = 24;

/**
 * @param {string} id @param {string} panelId @param {'width' | 'height'} side
 * @param {number} growth 1 if the panel lies before the edge, and -1 if after.
 */
function connectSplitter(id, panelId, side, growth) {
  const [splitter, panel] = [byId(id), byId(panelId)];
  const [back, forth] = side === 'width' ? ['ArrowLeft', 'ArrowRight'] : ['ArrowUp', 'ArrowDown'];
  /** @param {number} distance */
  const move = (distance) => {
    const size = panel.getBoundingClientRect()[side] + growth * distance;
    panel.style[side] = `${Math.max(24, size)}px`;
    panel.classList.add('sized');
  };
  splitter.addEventListener('pointerdown', (event) => {
    splitter.setPointerCapture(event.pointerId);
    event.preventDefault();
  });
  splitter.addEventListener('pointermove', (event) => {
    if (!splitter.hasPointerCapture(event.pointerId)) return;
    const { left, top } = splitter.getBoundingClientRect();
    move(side === 'width' ? event.clientX - left : event.clientY - top);
  });
  splitter.addEventListener('keydown', ({ key }) => {
    if (key === back || key === forth) move(key === back ? -KEY_STEP : KEY_STEP);
  });
}

export function connectSplitters() {
  connectSplitter('timeline-edge', 'track-scroller', 'height', 1);
  connectSplitter('side-edge', 'side', 'width', -1);
  connectSplitter('details-edge', 'details', 'height', -1);
}
