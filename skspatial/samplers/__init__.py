"""Transitions, warm-up, parallel chains and stopping. They see callables, not models."""
