"""Publishing results."""
