"""Users' tables: reading them, comparing their labels, and filtering on their columns."""
