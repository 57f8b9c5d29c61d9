"""What slow work needs: progress, threads and memory."""
