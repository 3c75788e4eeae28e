"""Kernels with one point a thread, for NVIDIA GPUs, and the host's side of launching them."""
