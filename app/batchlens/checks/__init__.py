"""One small pure function per finding."""
