"""What SQL declares of tables, and the fields that follow from it."""
