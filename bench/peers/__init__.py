"""What Quadriga is measured against. Each takes its flags and writes its result files."""
