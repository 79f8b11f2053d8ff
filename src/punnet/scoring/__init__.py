"""Photo in, fruit out, on exported models."""
