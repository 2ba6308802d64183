"""The parts of the table. Each has `run(bench)`, which yields figures."""
