"""Reading glTF and GLB files."""
