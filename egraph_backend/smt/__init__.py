"""Terms as bit-vector circuits, and the solvers that decide them."""
