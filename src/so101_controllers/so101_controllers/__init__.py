"""Controllers that choose the goals which land the SO-101 on its targets."""
