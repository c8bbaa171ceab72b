"""The parts of a system and the ways between them, for a report to draw."""
