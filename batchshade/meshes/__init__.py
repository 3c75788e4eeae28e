"""Mesh files as arrays, for rendering and for baking."""
