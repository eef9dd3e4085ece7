"""Reading and writing files, for every kind of benchmark. Nothing here touches the database."""
