"""The generator of invented cities. It needs no Django."""
