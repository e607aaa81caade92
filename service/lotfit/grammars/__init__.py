"""The grammar files that ship with lotfit."""
