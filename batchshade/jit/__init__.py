"""Whole-function vectorisation to LLVM IR, and the kernels that result."""
