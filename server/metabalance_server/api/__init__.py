"""The gRPC services that tooling calls."""
