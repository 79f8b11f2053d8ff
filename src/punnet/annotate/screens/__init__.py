"""One module per tab of ordinary components; each `build` lays its tab out."""
