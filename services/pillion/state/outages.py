from pillion.logs import SafeError


class OutageError(SafeError):
    """The ledger, store or worker cannot be used now. That says nothing about the study in hand."""
