"""Open Shading Language from Python."""
