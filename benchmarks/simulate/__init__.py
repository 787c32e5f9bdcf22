"""How often verdicts are wrong, on synthetic tables whose truth is exactly at the limit."""
