"""The front door: the functions and the `Index` that `import galindex` offers."""
