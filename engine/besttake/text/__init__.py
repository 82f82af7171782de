"""The text front end: reading files into lines, splitting lines into chunks, and normalising them."""
