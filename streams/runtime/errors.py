"""The errors that users are meant to read. None of them may quote a raw id, address or coordinate."""


class GeosimError(Exception):
    """A mistake or a condition that one sentence explains. Commands print it without a traceback."""


class UnavailableError(GeosimError):
    """Part of the cluster cannot answer now, so no whole answer exists. Asking again may succeed."""


class ConflictError(GeosimError):
    """A campaign is no longer at the version that a change was meant for, so nothing was changed."""
