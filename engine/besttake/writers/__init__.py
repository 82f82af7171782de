"""The files that users hand in or read: names, tables and archives."""
