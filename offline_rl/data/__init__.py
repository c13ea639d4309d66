"""The one `Transitions` type and its readers."""
