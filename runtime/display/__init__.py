"""What a person sees while a run goes."""
