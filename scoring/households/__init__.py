"""Groups of devices that share a home. The data goes through locations, stays, links, grouping and ids."""
