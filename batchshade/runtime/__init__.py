"""What runs a program and holds its data: batches, the interpreter, the tape, and what is read from it."""

from batchshade.assets import exr_threads  # noqa: F401
