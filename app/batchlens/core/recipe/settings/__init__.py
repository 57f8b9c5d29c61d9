"""Every setting, declared once for the form, the command line, Python and the recipe."""
