"""What differs between the releases of each kind of benchmark."""
