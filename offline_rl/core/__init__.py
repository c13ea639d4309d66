"""What every layer shares: array types, errors and safe file writes."""
