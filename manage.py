#!/usr/bin/env python
"""The same as the `workup` command."""

from workup.cli import main

if __name__ == "__main__":
    main()
