"""The `report` command's page, and the held-out report that the terminal shows too."""
