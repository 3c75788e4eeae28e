"""Plumbing that knows nothing of shading: files, threads, forks and optional packages."""
