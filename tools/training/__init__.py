"""Trains the model that gives the traits. docs/traits.md is its card."""
