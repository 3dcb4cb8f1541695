"""Give directions a meaning: dissection, ontologies, TCAV, circuits and names."""
