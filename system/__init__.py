"""What the machine provides: cores, memory, time, signals, files and a compiler. Free of torch."""
