"""Training of the automata from labelled cases."""
