name: trees
