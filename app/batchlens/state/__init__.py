"""What the window has open, apart from how it is drawn: no Qt."""
