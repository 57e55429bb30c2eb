"""The default model: its members, and their pool."""
