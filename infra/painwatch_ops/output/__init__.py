"""What the commands print and draw. Data goes to stdout, and all else to stderr."""
