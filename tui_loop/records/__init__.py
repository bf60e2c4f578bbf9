"""What runs store on disk, and how it is found again."""
