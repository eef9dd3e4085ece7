"""Run by each Python that the tests start. They start hundreds, which mostly just import and end.

By default Python searches for cycles after every 700 new objects, and once more on leaving. That is a third
of such a process's time, and would take the suite past its limit.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
