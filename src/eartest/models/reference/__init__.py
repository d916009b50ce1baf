"""The reference system: four ears, and the templates' own rules."""
