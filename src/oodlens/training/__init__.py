"""The only package that knows Lightning."""
