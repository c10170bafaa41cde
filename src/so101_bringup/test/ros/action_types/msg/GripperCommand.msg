float64 position
