"""The figures behind the dashboard and /metrics. They are gathered only when somebody asks."""
