"""From LLVM IR to loaded code: helper processes, the disk cache and linking."""
