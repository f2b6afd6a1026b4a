"""The gRPC contract between analyzers and workers: generated stubs and the array codec."""
