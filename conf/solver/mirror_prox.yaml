name: mirror_prox
