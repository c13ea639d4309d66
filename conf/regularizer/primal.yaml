name: primal
