"""The controller against the plant itself: closed-loop runs, the certificate, and its repair."""
