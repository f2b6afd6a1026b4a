"""What Pillion remembers: the ledger, the store and the queue."""
