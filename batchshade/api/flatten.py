"""The words of a flattened closure's entries."""

from batchshade.jit.launch.flatten import ARGUMENTS, ENTRY_WORDS, KIND, UNDER, WEIGHT, kind_of

__all__ = ["ARGUMENTS", "ENTRY_WORDS", "KIND", "UNDER", "WEIGHT", "kind_of"]
