"""From an SSA function to LLVM IR, for CPUs and GPUs."""
