"""Makes every call of release 0.2.0's Python module, as docs/python-module.md has them."""

import time

import ringside

with ringside.label(endpoint="/shop"):
    ringside.sample()
    with ringside.span(7, trace_id="5", local_root_span_id=6):
        ringside.sample(10)
        with ringside.label({"endpoint": None}), ringside.span(None):
            ringside.sample(100)
ringside.pause()
ringside.sample(1000)
ringside.resume()

with ringside.mark("load"), ringside.mark("query"):
    time.sleep(0.005)
ringside.instant("done")
assert ringside.is_recording()
