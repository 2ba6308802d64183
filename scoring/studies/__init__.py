"""The studies of Provost, Martens and Murray (2015), on any visits."""
