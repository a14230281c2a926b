"""The targets that come with egsel. The engine finds them through entry points."""
