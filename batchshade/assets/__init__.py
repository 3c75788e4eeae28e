"""Each format of image and mesh, read and written in one place."""
