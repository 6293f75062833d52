"""A trained policy outside its run: loading, playing, mixing, recording and exporting."""
