"""The door: input of any kind becomes a frozen schema and an encoded table."""
