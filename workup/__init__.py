"""Settings, routes, the `workup` command and the demo."""

import atexit
import gc
import sys

# By default Python searches for cycles after every 700 new objects, and once more on leaving.
# That takes a third of a command's start, and finds next to nothing.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
# A thread gives up the interpreter at every row that it fetches, and by default then waits 5 ms for a busy
# neighbour. If it holds the database's lock, so does everyone else.
sys.setswitchinterval(0.0005)
