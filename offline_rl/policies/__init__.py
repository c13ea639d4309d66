"""The one `Policy` protocol and its loaders."""
