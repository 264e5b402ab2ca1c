"""The demo: a generator of invented cities, and what `up --demo` makes of one.

Importing this package loads the generator alone, and so no Django. `preparing`, `campaigns` and `state` need the apps.
"""

from locpromo.demo.generator.world import generate

__all__ = ["generate"]
