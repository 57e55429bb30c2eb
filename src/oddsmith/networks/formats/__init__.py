"""Network files. A reader gives declarations, from which a model is assembled."""
