"""GPUs as slots: choosing them, and checking that each gives the same data as the CPU."""
