"""Each supported format, parsed into sheets of cells. `sources` tells them apart."""
