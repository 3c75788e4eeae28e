"""Uniform against varying: decided at each assignment for the interpreter, and ahead of time for kernels."""
