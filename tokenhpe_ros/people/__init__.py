"""Identity, filtering and attention."""
