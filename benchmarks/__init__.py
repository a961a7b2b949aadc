"""Every table of docs/benchmarks.md, from one command: `python -m benchmarks FOLDER`."""
