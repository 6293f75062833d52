"""Returns, losses and the trainers that apply them."""
