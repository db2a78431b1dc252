"""From an item's cells to its points, which the `decoder` finds, and the `doubts` that the points may raise."""
