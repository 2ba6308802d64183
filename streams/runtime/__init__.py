"""What every layer needs from its process: errors, the clock, logs, tasks and the environment."""
