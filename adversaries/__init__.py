"""The built-in adversaries: plug-ins like anyone's, one a file."""
