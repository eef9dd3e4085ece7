"""Every command, page and API route, on a project of the usual size and on one ten times as large."""
