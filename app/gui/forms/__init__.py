"""The dialogs, and the forms that they make from settings and options."""
