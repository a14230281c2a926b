"""Identities that hold on every target."""
