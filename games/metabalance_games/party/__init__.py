"""A turn-based role-playing game at the scale of the HECL talk's."""
