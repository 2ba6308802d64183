"""The embedded runner: the stages in one process, with no broker."""
