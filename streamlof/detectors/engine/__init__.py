"""What every windowed detector shares: the window, its columns and the compiled loop."""
