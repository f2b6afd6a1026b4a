"""Measuring a model against labelled cases."""
