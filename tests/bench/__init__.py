"""Benchmarks of placer beside PostgreSQL's own tools. docs/performance.md gives the method."""
