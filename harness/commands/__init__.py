"""What the larger commands do, apart from parsing arguments and printing."""
