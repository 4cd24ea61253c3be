"""What the front ends call. The public part is exported from `tallyrun` itself."""
