name: neighbors
