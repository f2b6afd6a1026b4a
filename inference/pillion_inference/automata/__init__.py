"""Cellular automata, independent of what they outline."""
