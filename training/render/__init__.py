"""Synthetic heads and shoulders with exact labels, from MakeHuman's parts."""
