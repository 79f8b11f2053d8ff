"""One module per tab of ordinary components; each `build(project, tab)` lays its tab out."""
