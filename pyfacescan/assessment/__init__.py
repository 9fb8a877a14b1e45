"""How a detector does on a user's labelled images: figures, a plot and a contact sheet."""
