name: dual
