"""Settings, routes, the `workup` command and the demo."""

import sys

# A thread gives up the interpreter at every row that it fetches, and by default then waits 5 ms for a busy
# neighbour. If it holds the database's lock, so does everyone else.
sys.setswitchinterval(0.0005)
