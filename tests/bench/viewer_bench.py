"""The viewer's page in headless Chromium, with a million samples and 100,000 distinct stacks."""

import statistics

from bench import Row, in_turn
from bench.reading_bench import cost, made_up
from support.browser import Browser

# From an event to the end of the frame that shows its result, without the wait for that frame.
STOPWATCH = """
window.redraws = [];
for (const type of ['pointermove', 'click', 'input']) {
  let start;
  addEventListener(type, () => (start = performance.now()), true);
  addEventListener(type, () => {
    const handling = performance.now() - start;
    requestAnimationFrame(() => {
      const frame = performance.now();
      const channel = new MessageChannel();
      channel.port1.onmessage = () => redraws.push(handling + performance.now() - frame);
      channel.port2.postMessage(0);
    });
  });
}"""


def usable_after(browser, page):
    browser.open(page)
    assert browser.texts("#side-table tbody tr"), "the page shows no functions"
    return {"ms": browser.evaluate("performance.getEntriesByName('usable')[0].startTime")}


def redraw(browser, *actions):
    times = []
    for action in actions:
        browser.evaluate("redraws.length = 0")
        action()
        browser.settle()
        browser.settle()
        times.append(browser.evaluate("Math.max(...redraws)"))
    return statistics.median(times)


def redraws(browser):
    browser.evaluate(STOPWATCH)
    ruler, flame = browser.box("#ruler"), browser.box("#flame")

    def drag(step):
        y = ruler["y"] + 10
        return lambda: browser.drag((ruler["x"] + 10 * step, y), (ruler["right"] - 10 * step, y))

    def zoom(row):
        return lambda: browser.drag((flame["x"] + 2, flame["y"] + 20 * row + 10))

    def click(selector):
        return lambda: browser.click(selector)

    yield "dragging a range", redraw(browser, *map(drag, range(1, 12)))
    yield "zooming", redraw(browser, *map(zoom, [1, 2, 3, 0] * 3))
    yield "inverting", redraw(browser, *map(click, ["#inverted", "#top-down"] * 6))
    browser.click("#search")
    yield "searching", redraw(browser, *(lambda letter=letter: browser.type(letter)
                                         for letter in "function"))


def rows(ringside):
    runner = ringside.runner
    sizes = {"small": (10_000, 10**5), "large": (100_000, 10**6)}
    for name, size in sizes.items():
        made_up(runner, name, *size)
    writing = in_turn(3, {name: lambda name=name: cost(runner, ringside.path, "view",
                                                       f"{name}.pb.zst", "-o", f"{name}.html")
                          for name in sizes})
    yield Row("viewer, writing the page", writing["large"]["s"] * 1e3, "ms", "a tenth of the input",
              writing["small"]["s"] * 1e3, ratio_at_most=15)
    yield Row("viewer, the page", (runner.folder / "large.html").stat().st_size / 1e6, "MB")
    with Browser() as browser:
        opening = in_turn(5, {
            name: lambda name=name: usable_after(browser, runner.folder / f"{name}.html")
            for name in sizes})
        yield Row("viewer, usable after", opening["large"]["ms"], "ms", "a tenth of the input",
                  opening["small"]["ms"], at_most=1000)
        for what, milliseconds in redraws(browser):
            yield Row(f"viewer, redraw on {what}", milliseconds, "ms", at_most=50)
        assert not browser.complaints
