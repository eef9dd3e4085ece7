"""The results: a `Board` of scores, and the tables, charts and pages that are made from one."""
