"""Running kernels: binding their arguments, and the driver that finishes every point."""
