"""The `test` command: whole episodes, their scores and their videos."""
