"""The methods that narrow a bracket. Each is one file, whose `narrow` takes the target and the open brackets."""
