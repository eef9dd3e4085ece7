"""Settings, routes, the `workup` command and the demo."""

import atexit
import gc

# By default Python searches for cycles after every 700 new objects, and once more on leaving.
# That takes a third of a command's start, and finds next to nothing.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
