"""What everything else uses: errors, limits, files, seeds, threads, progress and the memory cap."""
