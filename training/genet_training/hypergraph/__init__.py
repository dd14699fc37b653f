"""The hypergraph of all side information (section 3.1)."""
