"""Values and branches on which the lanes of a wave disagree."""
