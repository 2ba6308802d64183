"""The households of all devices, kept current by workers."""
