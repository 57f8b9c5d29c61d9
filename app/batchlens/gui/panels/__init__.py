"""What stands around the views, and like them follows the document."""
