"""What the languages share: the typed tree, its rules for types, and the generator of instructions."""
